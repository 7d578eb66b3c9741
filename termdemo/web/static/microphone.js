// A button that turns the microphone on and off. `use` gets its stream, and runs until `stopped` resolves.
class TermMicrophone {
  static WORKLET = new URL("capture.js", document.currentScript.src);

  constructor(root) {
    this.button = root.querySelector(".td-microphone");
    this.problem = root.querySelector("[role=alert]");
    this.button.onclick = () => (this.stop ? this.stop() : this.run());
  }

  async run() {
    const label = this.button.textContent;
    const stopped = new Promise((resolve) => (this.stop = resolve));
    let stream;
    try {
      this.problem.textContent = "";
      stream = await this.open();
      stream.getTracks()[0].onended = this.stop;
      stopped.then(() => stream.getTracks().forEach((track) => track.stop()));
      Object.assign(this.button, { textContent: "Stop", ariaPressed: "true" });
      await this.use(stream, stopped);
    } catch (error) {
      this.problem.textContent = error.message;
    }
    this.stop();
    this.stop = null;
    Object.assign(this.button, { textContent: label, ariaPressed: "false" });
  }

  async open() {
    if (!navigator.mediaDevices) throw Error("Browsers allow the microphone only over HTTPS or on localhost.");
    // The models level the sound themselves, and noise suppression clips the ends of words.
    const audio = { autoGainControl: false, noiseSuppression: false, echoCancellation: false };
    return navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
      throw Error(`No microphone (${error.message}). Plug one in, and allow it in the browser.`);
    });
  }
}

// Records, and hands the result to a file input as if it had been chosen there.
class TermRecorder extends TermMicrophone {
  constructor(root, inputSelector) {
    super(root);
    this.inputSelector = inputSelector;
  }

  async use(stream) {
    const recorder = new MediaRecorder(stream);
    recorder.start();
    const { data } = await new Promise((resolve) => (recorder.ondataavailable = resolve));
    const transfer = new DataTransfer();
    transfer.items.add(new File([data], `recording.${data.type.match(/\/(\w+)/)?.[1] ?? "webm"}`));
    const input = document.querySelector(this.inputSelector);
    input.files = transfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

// Sends the sound to live_tab.py, and shows what comes back.
class TermLive extends TermMicrophone {
  static MOST_BLOCKS = 50;

  constructor(root, server) {
    super(root);
    [this.root, this.server, this.plot] = [root, server, new TermPlot(root)];
    [this.signal, this.words] = [".td-signal", ".td-live-words"].map((name) => root.querySelector(name));
  }

  async use(stream, stopped) {
    const context = new AudioContext();
    try {
      await context.audioWorklet.addModule(TermMicrophone.WORKLET);
      const capture = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit" });
      context.createMediaStreamSource(stream).connect(capture).connect(context.destination);
      this.words.replaceChildren();
      await this.call("start"); // The port keeps what is said meanwhile.
      await this.send(capture.port, context.sampleRate, stopped);
    } finally {
      context.close();
      await this.transcribing;
      await this.call("stop");
    }
  }

  // One request at a time, so blocks arrive in order; those that come meanwhile go together in the next.
  async send(port, rate, stopped) {
    const blocks = [];
    let [open, wake, pausedAt] = [true, () => {}, null];
    port.onmessage = ({ data }) => open && blocks.push(data) && wake();
    stopped.then(() => ((open = false), wake()));
    while (open || blocks.length) {
      if (!blocks.length) {
        await new Promise((resolve) => (wake = resolve));
        continue;
      }
      const bytes = blocks.splice(0, TermLive.MOST_BLOCKS).flatMap((block) => [...new Uint8Array(block.buffer)]);
      const view = await this.call("feed", { rate, pcm: btoa(bytes.map((b) => String.fromCharCode(b)).join("")) });
      if (view.pausedAt === pausedAt) continue;
      pausedAt = view.pausedAt;
      this.transcribing = Promise.resolve(this.transcribing)
        .then(() => this.call("transcribe"))
        .catch((error) => (this.problem.textContent = error.message));
    }
  }

  async call(name, message) {
    const answer = await this.server[name]({ ...globalThis.termLiveSettings, ...message });
    const view = JSON.parse(answer ?? '{"error": "The server does not answer. Start again in a moment."}');
    if (view.error) throw Error(view.error.replaceAll("&lt;", "<"));
    if (view.signal && view.signal !== this.shown) this.signal.innerHTML = this.shown = view.signal;
    if (view.figure) this.plot.show(view.figure);
    if (view.transcript) {
      this.words.innerHTML = view.transcript;
      this.words.firstChild.scrollTop = this.words.firstChild.scrollHeight;
    }
    return view;
  }
}
