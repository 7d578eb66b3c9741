"""The parts of the transcriber: windows of speech, Whisper's two halves, greedy search and word times."""
