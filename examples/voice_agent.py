"""A voice agent's loop: listen in small chunks, and answer once the speaker is done.

    python examples/voice_agent.py assets/dialogue.flac                          # in this process
    python examples/voice_agent.py assets/dialogue.flac http://127.0.0.1:7860    # through a served app

The file stands in for a microphone, and a printed line for the agent's answer.
"""

import base64
import sys

from gradio_client import Client

import termdemo
from termdemo.audio import SAMPLE_RATE, load_audio

CHUNK = SAMPLE_RATE // 5


def local_listener():
    stream = termdemo.Stream(model="ao")

    def listen(chunk):
        stream.feed((SAMPLE_RATE, chunk))
        return stream.done, [word.text for word in stream.transcribe()]

    return listen


def remote_listener(url):
    client = Client(url, verbose=False)

    def listen(chunk):
        pcm = base64.b64encode(chunk).decode()
        heard = client.predict(pcm, rate=SAMPLE_RATE, transcript=True, api_name="/feed_stream")
        return heard["done"], [word["text"] for word in heard["words"]]

    return listen


def main(path, url=None):
    listen = remote_listener(url) if url else local_listener()
    microphone = (load_audio(path).channels[0].clip(-1, 1) * 32767).astype("<i2")
    turn = []
    for end in range(CHUNK, len(microphone) + CHUNK, CHUNK):
        done, words = listen(microphone[end - CHUNK : end])
        turn += words
        if done and turn:
            print(f"{end / SAMPLE_RATE:5.1f} s  answering: {' '.join(turn)}")
            turn = []
    if turn:
        print(f"still listening after: {' '.join(turn)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
