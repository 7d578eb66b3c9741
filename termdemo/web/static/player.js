// Plays the recording from wherever is clicked in `scope`, and follows it on the plot and in the transcript.
class TermPlayer {
  constructor(plot, scope) {
    const find = (name) => plot.viewer.querySelector(name);
    [this.button, this.clock, this.playhead] = [".td-play", ".td-clock", ".td-playhead"].map(find);
    [this.plot, this.words] = [plot, scope.getElementsByClassName("td-word")];
    this.audio = plot.viewer.appendChild(new Audio());
    for (const name of ["play", "pause", "seeking", "emptied"]) this.audio.addEventListener(name, () => this.follow());
    this.button.hidden = this.clock.hidden = false;
    this.button.onclick = () => this.toggle();
    plot.onPick = (seconds) => this.playFrom(seconds);
    plot.onDraw = () => this.mark();
    plot.stage.addEventListener("keydown", (event) => {
      if (event.key !== " " && event.key !== "Enter") return;
      event.preventDefault();
      this.inView() ? this.toggle() : this.playFrom(plot.start);
    });
    scope.onclick = (event) => {
      const seconds = event.target.closest("[data-seek]")?.dataset.seek;
      if (seconds) this.playFrom(Number(seconds));
    };
  }

  load(url) {
    if (url === this.url) return;
    this.url = url;
    this.button.disabled = !url;
    url ? this.audio.setAttribute("src", url) : this.audio.removeAttribute("src");
    this.audio.load();
  }

  toggle() {
    this.audio.paused ? this.playFrom(this.audio.ended ? 0 : this.audio.currentTime) : this.audio.pause();
  }

  playFrom(seconds) {
    if (!this.url) return;
    this.audio.currentTime = Math.max(0, seconds);
    if (!this.inView()) this.plot.moveTo(seconds - this.plot.span / 4);
    this.audio.play().catch(() => this.follow()); // A pause or another recording may come before the first sound.
  }

  inView() {
    const offset = this.audio.currentTime - this.plot.start;
    return offset >= 0 && offset <= this.plot.span;
  }

  // Turns the page when the playhead runs off it, but leaves alone a reader who has moved elsewhere.
  follow() {
    cancelAnimationFrame(this.frame);
    const playing = !this.audio.paused;
    if (playing && !this.playhead.hidden && !this.inView() && !this.plot.frame) {
      this.plot.moveTo(this.audio.currentTime - this.plot.span / 20);
    }
    this.button.classList.toggle("td-playing", playing);
    this.mark();
    if (playing) this.frame = requestAnimationFrame(() => this.follow());
  }

  mark() {
    const now = this.audio.currentTime;
    const left = (this.plot.figure?.layout.margin.l ?? 0) + (now - this.plot.start) * this.plot.scale;
    this.playhead.hidden = !now || !this.inView();
    this.playhead.style.transform = `translateX(${left}px)`;
    this.clock.textContent = TermPlot.clock(now, true);

    const word = now ? this.words[TermPlot.search(this.words, now + 0.01, (w) => w.dataset.seek) - 1] : undefined;
    if (word === this.word) return;
    this.word?.classList.remove("td-now");
    this.word = word;
    word?.classList.add("td-now");
    const box = word?.closest(".td-scroll");
    const top = box && word.getBoundingClientRect().top - box.getBoundingClientRect().top;
    if (box && (top < 0 || top > box.clientHeight - 30)) box.scrollBy(0, top - box.clientHeight / 3);
  }
}
