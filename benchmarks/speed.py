"""Time termdemo beside its peers, and check what the speed costs. Run it on an idle machine, with the `peers` extra.

    python -m benchmarks.speed CLIP [RECORDING...] [--corpus FOLDER] [--only ROWS]

Prints a Markdown table, and exits with 1 if a target is missed.
"""

import argparse
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

GROUPS = ("audio_only", "analysis", "transcript", "text", "served", "word_errors", "probabilities", "scaling")
SHOWN_VARIABLES = ("ONEDNN_MAX_CPU_ISA", "ATEN_CPU_CAPABILITY", "MKL_ENABLE_INSTRUCTIONS", "CT2_FORCE_CPU_ISA")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("clip", type=Path, help="about 30 s of speech")
    add("recordings", type=Path, nargs="*", help="joined, then cut or repeated, for the long rows (default: the clip)")
    add("--corpus", type=Path, help="a corpus folder with audio; without one, there is no word error rate")
    add("--split", default="dev", help="of the corpus (default: dev)")
    add("--only", nargs="+", choices=GROUPS, default=GROUPS, metavar="ROWS", help=", ".join(GROUPS))
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for every contestant (default: all cores)")
    add("--rounds", type=int, default=3, help="timed runs of each contestant (default: 3)")
    add("--transcript-minutes", type=float, default=10, metavar="N", help="default: 10")
    add("--scaling-minutes", type=float, nargs="+", default=[1, 10], metavar="N", help="default: 1 10")
    args = parser.parse_args()
    args.recordings = args.recordings or [args.clip]
    for path in (args.clip, *args.recordings, *([args.corpus / f"{args.split}.jsonl.gz"] if args.corpus else [])):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    return args


def setting() -> str:
    import torch

    from termdemo.hardware import compute_dtype, on_gpu
    from termdemo.transcript import whisper_source

    processor = [*re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()), platform.machine()][0]
    facts = [
        f"{processor} ({torch.backends.cpu.get_cpu_capability()})",
        *([torch.cuda.get_device_name()] if on_gpu() else []),
        f"{torch.get_num_threads()} threads",
        str(compute_dtype()).removeprefix("torch."),
        whisper_source(),
        *(f"{name} {version(name)}" for name in ("torch", "openai-whisper", "faster-whisper", "transformers")),
        *(f"{name}={os.environ[name]}" for name in SHOWN_VARIABLES if name in os.environ),
    ]
    return ", ".join(facts)


def main() -> int:
    args = parse_arguments()
    os.environ["OMP_NUM_THREADS"] = str(args.threads)  # Before torch is imported; child processes inherit it.
    from benchmarks import speed_checks, speed_races
    from benchmarks.speed_timing import HEADER

    print(setting(), HEADER, sep="\n\n", flush=True)
    all_met = True
    for group in args.only:
        for row in (vars(speed_races) | vars(speed_checks))[group](args):
            print(row, flush=True)
            all_met &= row.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
