"""Train the detector: without some sources (to measure how it generalises), with them, then with developers' text."""

import argparse
import json
import logging
import random
import shutil
from dataclasses import replace
from pathlib import Path

import torch
from huggingface_hub import snapshot_download

from sentinel_gate.detect._two_pass import FILES, MANIFEST
from training.calibration import calibrate
from training.corpus import DEVELOPER_KINDS, Corpus, Document, read_developer_documents, read_documents
from training.fitting import log
from training.networks import FirstPass, SecondPass, piece_features
from training.restoring import restore
from training.stages import Model, Stage, train
from training.vocabulary import prune

ROOT = Path(__file__).parent.parent
BASE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LEFT_OUT = (
    "bipia,injecagent_base,injecagent_enhanced,injecagent_clean,injecagent_tool_outputs,llmail_benign,typer_docs,"
    "deepset,promptinject,self_instruct,roleplay_prompts,mt_bench"
)
PIECES, LAYERS, FROZEN_LAYERS = 32_000, 8, 3
# Learning so much benign text costs recall. Drawing the attacks twice as often too wins most of it back.
_BOTH = DEVELOPER_KINDS | {"bipia", "piarena", "tasktracker", "injecagent_base", "inject.", "task."}
# Each stage learns mostly from the windows that the one before gets wrong.
_DEVELOPER_STAGES = {
    "developer": Stage(5_000, 1.5e-3, 7e-5, 2e-4, first_pass_share=80, new=DEVELOPER_KINDS),
    "attacks": Stage(7_500, 1.2e-3, 6e-5, 2e-4, first_pass_share=60, new=_BOTH),
    "last": Stage(5_000, 6e-4, 3.5e-5, 1e-4, first_pass_share=50, new=_BOTH),
}
_CHECKPOINT = "checkpoint.pt"


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="training/run", description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data/detection/train", help="JSON Lines")
    parser.add_argument("--out", type=Path, default=ROOT / "src/sentinel_gate/detect/model", help="the final model")
    parser.add_argument("--work", type=Path, default=ROOT / ".cache/detector-training", help="downloads and stages")
    parser.add_argument("--leave-out", default=LEFT_OUT, help="sources that the first stage does not see")
    parser.add_argument("--windows", type=int, default=24_000, help="windows for the first stage")
    parser.add_argument("--final-windows", type=int, default=9_000, help="windows for the second; 0 stops before it")
    parser.add_argument(
        "--start-from", type=Path, help="an exported model: skip the first two stages, and go on from it"
    )
    parser.add_argument("--resume", action="store_true", help="only export and calibrate stages that --work holds")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def _untrained(corpus: Corpus, rng: random.Random) -> Model:
    base = Path(snapshot_download(BASE_MODEL, allow_patterns=["tokenizer.json", "model.safetensors"]))
    tokenizer_json, base_ids = prune(base, (example.text for example in corpus.draw(150_000, rng, {})), PIECES)
    first = FirstPass(piece_features(base, base_ids))
    return Model(tokenizer_json, first, SecondPass.from_base(base, base_ids, LAYERS, FROZEN_LAYERS))


def _run_stage(
    model: Model | None, documents: list[Document], stage: Stage, folder: Path, seed: int, resume: bool
) -> Model:
    if resume and (folder / _CHECKPOINT).exists():
        log.info("resuming from %s", folder / _CHECKPOINT)
        model = torch.load(folder / _CHECKPOINT, weights_only=False)
    else:
        # Each stage has a seed of its own, so that a resumed run gives what an unbroken one would.
        torch.manual_seed(seed)
        rng = random.Random(seed)
        corpus = Corpus(documents)
        model = model or _untrained(corpus, rng)
        train(model, corpus, stage, rng)
        folder.mkdir(parents=True, exist_ok=True)
        torch.save(model, folder / _CHECKPOINT)
    model.export(folder)
    calibrate(folder, documents)
    return model


def _general_stages(documents: list[Document], options: argparse.Namespace) -> Path:
    """The first two stages. Gives the folder of the second one's model."""
    left_out = frozenset(options.leave_out.split(",")) & {document.source for document in documents}
    seen = [document for document in documents if document.source not in left_out]
    log.info("%d documents; the first stage leaves out %s", len(documents), ", ".join(sorted(left_out)) or "nothing")
    first, second = options.work / "left-out", options.work / "final"
    model = _run_stage(None, seen, Stage(options.windows, 3e-3, 1.2e-4), first, options.seed, options.resume)
    (first / "sources.json").write_text(json.dumps(sorted(left_out)))
    if not options.final_windows:
        raise SystemExit(0)
    stage = Stage(options.final_windows, 2e-3, 8e-5, new=left_out, screen=first / "second-pass.onnx")
    _run_stage(model, documents, stage, second, options.seed + 1, options.resume)
    return second


def _developer_stages(start: Path, documents: list[Document], options: argparse.Namespace) -> Path:
    """The stages that go on from the exported model in `start`. Gives the folder of the last one's model."""
    documents = documents + read_developer_documents(options.work / "packages")
    for seed, (name, stage) in enumerate(_DEVELOPER_STAGES.items(), start=options.seed + 2):
        torch.manual_seed(seed)
        model, screened = restore(start, LAYERS, FROZEN_LAYERS), replace(stage, screen=start / "second-pass.onnx")
        start = options.work / name
        _run_stage(model, documents, screened, start, seed, options.resume)
    return start


def main() -> None:
    options = _options()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", level=logging.ERROR)
    log.setLevel(logging.INFO)
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)

    documents = read_documents(options.data, options.work / "packages")
    final = _developer_stages(options.start_from or _general_stages(documents, options), documents, options)
    options.out.mkdir(parents=True, exist_ok=True)
    for name in (*FILES, MANIFEST):
        shutil.copy(final / name, options.out)
    log.info("wrote %s", options.out)


if __name__ == "__main__":
    main()
