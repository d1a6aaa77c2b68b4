"""Every benchmark that can be named."""

from rcot.data.benchmarks import read_mevis, read_reasonvos, read_youtube
from rcot.data.custom import read_custom
from rcot.data.davis import read_ref_davis
from rcot.data.predictions import MergedFolder
from rcot.data.shapes.dataset import read_shapes
from rcot.data.shapes.questions import read_shapes_qa
from rcot.data.vqa import benchmarks as vqa
from rcot.data.vqa.custom import read_custom_qa
from rcot.eval import toolkit
from rcot.eval.benchmark import Benchmark
from rcot.eval.masks import MaskBenchmark
from rcot.eval.questions import QuestionBenchmark
from rcot.eval.revos import REVOS
from rcot.runtime.errors import InputError
from rcot.runtime.options import check_choice, import_named, is_import

MASKS = MaskBenchmark("custom", read_custom, held_out=("val", "test"))  # with no figure of its own
QUESTIONS = QuestionBenchmark("custom-qa", read_custom_qa)
BENCHMARKS: dict[str, Benchmark] = {
    benchmark.name: benchmark
    for benchmark in (
        MaskBenchmark(
            "ref-davis",
            read_ref_davis,
            held_out=("val",),
            protocols={"toolkit": toolkit.score},
            layouts=(MergedFolder,),
        ),
        MaskBenchmark(
            "mevis",
            read_mevis,
            held_out=("valid_u", "valid", "test"),
            submission="",
            note="The first release's `valid` is scored at codabench.org/competitions/12222.",
        ),
        REVOS,
        MaskBenchmark("reasonvos", read_reasonvos),
        MaskBenchmark(
            "ref-youtube-vos",
            read_youtube,
            held_out=("valid", "test"),
            submission="Annotations/",
            note=(
                "Its server is closed. To score `valid` here, put its released masks in "
                "valid/Annotations; github.com/skynbe/Refer-Youtube-VOS/issues/7 links to them."
            ),
        ),
        MASKS,
        MaskBenchmark("shapes", read_shapes, held_out=("val", "test")),
        QuestionBenchmark("video-r1", vqa.read_video_r1),
        QuestionBenchmark("nextgqa", vqa.read_nextgqa),
        QuestionBenchmark("tempcompass", vqa.read_tempcompass),
        QuestionBenchmark("mmvu", vqa.read_mmvu),
        QuestionBenchmark("video-holmes", vqa.read_video_holmes),
        QuestionBenchmark("cg-bench", vqa.read_cg_bench),
        QuestionBenchmark("vrbench", vqa.read_vrbench),
        QUESTIONS,
        QuestionBenchmark("shapes-qa", read_shapes_qa),
    )
}


def register(benchmark: Benchmark) -> Benchmark:
    """Let this process name the benchmark, in calls and in params.yaml.

    Args:
        benchmark: It replaces any other of the same name, and is returned.

    >>> register(MaskBenchmark("mine", read_mine))
    >>> rcot.evaluate("mine", "data/mine", "runs/mine")
    """
    BENCHMARKS[benchmark.name] = benchmark
    return benchmark


def as_benchmark(dataset: Benchmark | str) -> Benchmark:
    """From a registered name, or from `module:attribute`."""
    if isinstance(dataset, str) and not is_import(dataset):
        check_choice("dataset", dataset, tuple(BENCHMARKS))
        return BENCHMARKS[dataset]
    benchmark = import_named(dataset) if isinstance(dataset, str) else dataset
    if not isinstance(benchmark, Benchmark):
        raise InputError(f"{dataset} is not a Benchmark")
    BENCHMARKS.setdefault(benchmark.name, benchmark)  # so that the viewer and `compare` know it
    return benchmark
