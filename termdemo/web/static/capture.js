// An audio worklet that posts the microphone's sound as 16-bit blocks, one for each step of the curve.
registerProcessor("capture", class extends AudioWorkletProcessor {
  // The first block is 5 ms longer: the server's resampler holds a few samples back, and would be a whole step late.
  block = new Int16Array(Math.round(sampleRate * 0.105));
  filled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.block[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.filled < this.block.length) continue;
      this.port.postMessage(this.block);
      [this.block, this.filled] = [new Int16Array(Math.ceil(sampleRate / 10)), 0];
    }
    return true;
  }
});
