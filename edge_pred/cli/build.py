"""`edge-pred build`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.cli import options
from edge_pred.compiler.cache import (
    DEFAULT_COMPILER,
    ENGINES_VARIABLE,
    TORCH_COMPILER,
    EngineFile,
    engine_folder,
)
from edge_pred.compiler.recipe import BuildRecipe
from edge_pred.compiler.toolchain import Toolchain
from edge_pred.core.errors import BackendError, InputError, ModelError
from edge_pred.runtime.selection import checked_engines


def build(
    models: Annotated[
        list[str] | None, typer.Argument(help="Shipped models or exported folders.")
    ] = None,
    precision: Annotated[
        list[str] | None, typer.Option(help="int8, fp16 or fp32. By default all.")
    ] = None,
    batch_size: Annotated[
        list[int] | None, typer.Option(help="8, 16, 32, 64 or 128. By default all.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="Another GPU than the one present, such as sm120.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder other than the user's cache.")] = None,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file of defaults.")] = None,
    link: Annotated[Path | None, typer.Option(help="A folder to link the results into.")] = None,
    compiler: Annotated[
        str, typer.Option(help="tensorrt, from ONNX; or torch-tensorrt, from PyTorch.")
    ] = DEFAULT_COMPILER,
    force: Annotated[bool, typer.Option("--force", help="Rebuild unchanged engines.")] = False,
) -> None:
    """Compile models to TensorRT engines, where `Predictor.load` finds them, and check them."""
    from edge_pred.data.settings_file import read_settings

    plan = BuildRecipe.of(read_settings(recipe) if recipe else {})
    plan = replace(
        plan,
        models=tuple(models or plan.models),
        precisions=tuple(precision or plan.precisions),
        batch_sizes=tuple(batch_size or plan.batch_sizes),
    )
    jobs = _jobs(plan, compiler, int8_by_name=bool(precision))
    toolchain, tag = Toolchain.for_target(target and target.lower().replace("_", ""))
    build_engine = _builder(compiler, toolchain)
    folder = out or engine_folder()
    folder.mkdir(parents=True, exist_ok=True)
    can_check = toolchain.runs_here(tag)

    failures = []
    for model, kind in tqdm(jobs, "Building", disable=None, leave=False):
        # One precision failing must not cost the user the others.
        try:
            for file in (EngineFile(folder, model, kind, size, tag) for size in plan.batch_sizes):
                if stale := force or not file.is_current(compiler):
                    build_engine(file)
                if link:
                    _link(file, link)
                tqdm.write(f"{'built' if stale else 'unchanged':9} {file.path}")
            if can_check:
                checked_engines(model, kind, folder=folder).close()
                tqdm.write(f"{'checked':9} {model.source} in {kind}, at every batch size")
        except (BackendError, ModelError) as error:
            failures.append(f"{model.source} in {kind}: {error}")
            tqdm.write(f"{'FAILED':9} {model.source} in {kind}")
    if not can_check:
        options.say("No GPU here can run these engines. They are checked at each load.")
    if folder.resolve() != engine_folder().resolve():
        options.say(f"To use these engines, set {ENGINES_VARIABLE} to {folder.resolve()}")
    if failures:
        raise BackendError("\n".join([f"{len(failures)} of {len(jobs)} builds failed.", *failures]))


def _jobs(plan: BuildRecipe, compiler: str, int8_by_name: bool) -> list[tuple[ExportedModel, str]]:
    """FP16 comes first, since it is the one most likely to serve."""
    if compiler not in (DEFAULT_COMPILER, TORCH_COMPILER):
        raise InputError(f"--compiler must be {DEFAULT_COMPILER} or {TORCH_COMPILER}")
    jobs = []
    for model in map(ExportedModel.open, plan.models):
        if model.manifest.graph_sha256 is None:
            raise InputError(f"{model.source} has no network, so it needs no engines")
        for kind in sorted(set(plan.precisions)):
            obstacle = ""
            if kind == "int8" and compiler == TORCH_COMPILER:
                obstacle = (
                    f"the INT8 ranges belong to the ONNX graph; use --compiler {DEFAULT_COMPILER}"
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


def _builder(compiler: str, toolchain: Toolchain) -> Callable[[EngineFile], None]:
    if compiler == TORCH_COMPILER:
        from edge_pred.training import torch_engines

        return partial(torch_engines.build_engine, torch_engines.converter(toolchain))
    from edge_pred.compiler.build import build_engine

    return partial(build_engine, toolchain)


def _link(file: EngineFile, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if folder.samefile(file.folder):
        return
    for path in (file.path, file.graph_path):
        (folder / path.name).unlink(missing_ok=True)
        (folder / path.name).symlink_to(path.resolve())
