"""`edge-pred build`."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edge_pred.artifacts.manifest import DEFAULT_MODEL, ExportedModel
from edge_pred.backends.compiler.cache import (
    DEFAULT_COMPILER,
    ENGINES_VARIABLE,
    TORCH_COMPILER,
    EngineFile,
    engine_folder,
)
from edge_pred.backends.compiler.recipe import BuildRecipe
from edge_pred.backends.compiler.toolchain import Toolchain
from edge_pred.cli import options
from edge_pred.core.errors import BackendError, InputError, ModelError
from edge_pred.core.settings import PRECISIONS


def build(
    models: Annotated[
        list[str] | None,
        typer.Argument(help="The models to build: names of shipped models, or model folders."),
    ] = None,
    precision: Annotated[
        list[str] | None,
        typer.Option(
            help="The precision to build: int8, fp16 or fp32. Repeatable. By default, all three."
        ),
    ] = None,
    batch_size: Annotated[
        list[int] | None,
        typer.Option(
            help="The batch size to build, in people: 8, 16, 32, 64 or 128. Repeatable. By "
            "default, all five."
        ),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            help="Build for another GPU, named by its compute capability, such as sm120. This "
            "needs TensorRT-RTX."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder for the engines. By default, the user's cache.")
    ] = None,
    recipe: Annotated[
        Path | None,
        typer.Option(help="A TOML file with default models, precisions and batch sizes."),
    ] = None,
    link: Annotated[
        Path | None, typer.Option(help="Also put links to the engines in this folder.")
    ] = None,
    compiler: Annotated[
        str,
        typer.Option(
            help="tensorrt builds from the ONNX graph, and torch-tensorrt from the PyTorch "
            "checkpoint."
        ),
    ] = DEFAULT_COMPILER,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Rebuild existing engines too, without TensorRT's timing cache."
        ),
    ] = False,
) -> None:
    """Compile models to TensorRT engines, where `Predictor.load` finds them, and check them."""
    from edge_pred.backends.provision import Provision
    from edge_pred.offline.data.settings_file import read_settings

    plan = BuildRecipe.of(read_settings(recipe) if recipe else {})
    plan = replace(
        plan,
        models=tuple(models or sorted(plan.models, key=lambda name: name != DEFAULT_MODEL)),
        precisions=tuple(precision or plan.precisions),
        batch_sizes=tuple(batch_size or plan.batch_sizes),
    )
    jobs = _jobs(plan, compiler, int8_by_name=bool(precision))
    target = target and target.lower().replace("_", "")
    toolchain, tag = Toolchain.for_target(target)
    folder = out or engine_folder()
    from_torch = _torch_builder(toolchain) if compiler == TORCH_COMPILER else None
    provision = Provision(toolchain, tag, folder, force, from_torch)
    folder.mkdir(parents=True, exist_ok=True)
    gpu = provision.gpu
    target = target or (gpu.target if gpu else None)
    if target and (caveat := toolchain.caveat(target)):
        options.say(f"{caveat}.")

    failures, sizes, started_s = [], plan.batch_sizes, time.monotonic()

    def on_engine(job: int, file: EngineFile, was_built: bool) -> None:
        if link:
            _link(file, link)
        number = job * len(sizes) + sizes.index(file.batch) + 1
        elapsed = timedelta(seconds=round(time.monotonic() - started_s))
        progress = f"{number} of {len(jobs) * len(sizes)}, after {elapsed}"
        typer.echo(f"{'built' if was_built else 'unchanged':9} {progress}: {file.path}")

    for job, (model, kind) in enumerate(jobs):
        # One precision failing must not cost the user the others.
        try:
            provision.provide(model, kind, sizes, partial(on_engine, job))
            if gpu:
                typer.echo(f"{'checked':9} {model.source} in {kind}, at every batch size")
        except (BackendError, ModelError) as error:
            failures.append(f"{model.source} in {kind}: {error}")
            typer.echo(f"{'FAILED':9} {model.source} in {kind}")
    if not gpu:
        options.say("No GPU here can run these engines. They are checked at each load.")
    if folder.resolve() != engine_folder().resolve():
        options.say(f"To use these engines, set {ENGINES_VARIABLE} to {folder.resolve()}")
    if failures:
        raise BackendError("\n".join([f"{len(failures)} of {len(jobs)} builds failed.", *failures]))


def _jobs(plan: BuildRecipe, compiler: str, int8_by_name: bool) -> list[tuple[ExportedModel, str]]:
    """Each model's precisions, the one most likely to serve first."""
    if compiler not in (DEFAULT_COMPILER, TORCH_COMPILER):
        raise InputError(f"--compiler must be {DEFAULT_COMPILER} or {TORCH_COMPILER}")
    jobs = []
    for model in map(ExportedModel.open, plan.models):
        if model.manifest.graph_sha256 is None:
            raise InputError(f"{model.source} has no network, so it needs no engines")
        for kind in sorted(set(plan.precisions), key=PRECISIONS.index):
            obstacle = ""
            if kind == "int8" and compiler == TORCH_COMPILER:
                obstacle = (
                    "the INT8 calibration fits only the ONNX graph; use --compiler "
                    f"{DEFAULT_COMPILER}"
                )
            elif kind == "int8" and not model.has_ranges():
                obstacle = f"{model.source} has no INT8 ranges; `edge-pred calibrate` measures them"
            if not obstacle:
                jobs.append((model, kind))
            elif int8_by_name:
                raise InputError(obstacle)
            else:
                options.say(f"Leaving out INT8: {obstacle}.")
    return jobs


def _torch_builder(toolchain: Toolchain) -> Callable[[EngineFile], None]:
    from edge_pred.offline.training import torch_engines

    return partial(torch_engines.build_engine, torch_engines.converter(toolchain))


def _link(file: EngineFile, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if folder.samefile(file.folder):
        return
    for path in (file.path, file.graph_path):
        if (link := folder / path.name).is_symlink():
            link.unlink()
        if link.exists():
            options.say(f"warning: {link} is a file, so it is kept, and not linked.")
        else:
            link.symlink_to(path.resolve())
