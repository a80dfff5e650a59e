"""`mstorch verify`, against recordings of real MindSpore."""

import json
import shutil
import sys

import pytest
from click.testing import CliRunner

from mstorch.main import main

from ..support import FIXTURES, converted_tree, read_tree, write_tree

FOLDER = FIXTURES / "verify"
OPTIMIZER = "--optimizer", "net:optimizer(params)"


@pytest.fixture(scope="module")
def converted():
    return converted_tree(read_tree(FOLDER / "source"))


@pytest.fixture
def verify(converted, tmp_path, monkeypatch):
    """Edit the conversion by pairs of old and new text, and compare it with a recording."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))

    def run(recording, *edits, options=(), status=None):
        texts = dict(converted)
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            (name,) = (name for name, text in texts.items() if old in text)
            texts[name] = texts[name].replace(old, new)
        options = [*options, *(OPTIMIZER if recording == "training" else ())]
        path = FOLDER / f"{recording}.zip" if isinstance(recording, str) else recording
        arguments = ["verify", write_tree(tmp_path / "out", texts), "--against", path, "--format", "json", *options]
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        for name in ("net", "odd"):
            sys.modules.pop(name, None)
        shutil.rmtree(tmp_path / "out")
        if status is not None:
            assert result.exit_code == status, result.output
            return result.output
        report = json.loads(result.stdout)
        assert result.exit_code == (0 if report["first_divergence"] is None else 1)
        return report

    return run


@pytest.mark.parametrize("recording", ["inference", "training", "in_place", "half", "branches_2_0"])
def test_a_conversion_matches(recording, verify):
    report = verify(recording)
    assert (report["first_divergence"], report["mismatches"], report["warnings"]) == (None, [], [])


@pytest.mark.gpu
@pytest.mark.parametrize("recording", ["inference", "training"])
def test_a_conversion_matches_on_cuda(recording, verify, cuda):
    assert verify(recording, options=["--device", "cuda"])["mismatches"] == []


def twice_the_gradient(x):
    return f"(lambda y: 2 * y - y.detach())({x})"


# The module at fault, then the text to replace and its replacement.
FAULTS = {
    "layer norm epsilon": ("block.norm", ", eps=1e-7", ""),
    "batch norm epsilon": ("stem.norm", "momentum=", "eps=1e-3, momentum="),
    "same padding": ("stem.conv", 'pad_mode="same"', 'pad_mode="pad", padding=1'),
    "padding mode": ("stem.mix", "padding=1)", 'padding=1, padding_mode="reflect")'),
    "padding that changes a shape": ("stem.mix", "padding=1)", "padding=2)"),
    "GELU form": ("block.mlp.1", 'approximate="tanh"', ""),
    "leak": ("stem.leak", "mst.nn.LeakyReLU(0.2)", "nn.LeakyReLU()"),
    "pooling": ("stem.pool", "nn.MaxPool2d", "nn.AvgPool2d"),
    "softmax axis": ("block.attention.softmax", "dim=-1)\n        self.out", "dim=1)\n        self.out"),
    "swapped axes": ("stem", "-1).permute(0, 2, 1)", "-1)"),
    "scale before a child": ("block.attention", "width**-0.5", "1 / width"),
    "mask left out": ("block.attention", "bias=mask", "bias=None"),
    "mask off by one": ("", "-5.0), 1)", "-5.0), 0)"),
    "residual left out": ("block", "return x + self.mlp", "return self.mlp"),
    "branch behind a zero gain": ("block", "x + self.gain *", "x - self.gain *"),
    "order of a concatenation": ("", "dim=1)\n        x = self.block", "dim=1).flip(1)\n        x = self.block"),
    "wrong integers": ("", "argmax", "argmin"),
    "dtype": ("rounding", "floor(x * 4) / 4", "floor(x * 4).double() / 4"),
    "bias left out": (
        "block.attention.out",
        "self.out = nn.Linear(width, width",
        "self.out = nn.Linear(width, width, False",
    ),
    "weight of another shape": ("words", "Embedding(10,", "Embedding(11,"),
    "weight frozen": ("block", "torch.zeros(width))", "torch.zeros(width), requires_grad=False)"),
    "dropout rate": ("block.mlp.2", "Dropout(p=0.25)", "Dropout(0.25)"),
    "crash": ("block.attention", "self.key(x)", "self.key(x).mT"),
    "custom gradient": ("rounding", "dout * 0.5", "dout"),
    "custom gradient lost": ("rounding", "def bprop", "def unused"),
    "gradient stopped at an input": ("block.attention", "self.key(x), x,", "self.key(x), x.detach(),"),
    "gradient stopped at a child": ("block.attention", "self.query(x)", "self.query(x).detach()"),
    "gradient not stopped": ("", "self.gate(x).detach()", "self.gate(x)"),
    "gradient doubled between children": ("stem", "self.mix(x)", twice_the_gradient("self.mix(x)")),
    "gradient of one weight": ("block", "self.gain *", twice_the_gradient("self.gain") + " *"),
    "gradient of the input alone": ("stem", "self.conv(image)", "self.conv(image.detach())"),
}
TRAINING_FAULTS = {
    "batch norm momentum": ("stem.norm", "momentum=1 - 0.8", "momentum=0.8"),
    "frozen statistics": (
        "stem.norm",
        "nn.BatchNorm2d(width,",
        "mst.nn.BatchNorm2d(width, use_batch_statistics=False,",
    ),
}


@pytest.mark.parametrize("name", [*FAULTS, *TRAINING_FAULTS])
def test_a_planted_fault_is_put_at_its_module(name, verify):
    module, *edit = {**FAULTS, **TRAINING_FAULTS}[name]
    report = verify("inference" if name in FAULTS else "training", *edit)
    assert report["first_divergence"] == module, report["mismatches"][:3]


def test_a_wrong_optimizer_shows_in_the_steps(verify):
    assert verify("training", "0.001, 0.9", "0.001, 0.8")["mismatches"][0]["kind"] == "step"


def test_a_gradient_fault_inside_a_recomputed_cell_is_put_at_that_cell(verify):
    doubling = "type('Sigmoid', (nn.Module,), {'forward': lambda _, x: " + twice_the_gradient("x.sigmoid()") + "})()"
    assert verify("in_place", "nn.Sigmoid()", doubling)["first_divergence"] in ("tail", "tail.0")


@pytest.mark.parametrize(
    ("fault", "source_text", "converted_text"),
    [
        ("GELU form", "nn.GELU()", "nn.GELU()"),
        ("mask left out", "self.softmax(scores", "scaled_dot_product_attention("),
        ("swapped axes", "def construct(self, image):", "def forward(self, image):"),
    ],
)
def test_a_divergence_has_its_line_on_both_sides(fault, source_text, converted_text, verify, converted):
    _, old, new = FAULTS[fault]
    first = verify("inference", old, new)["mismatches"][0]
    sides = ("source", (FOLDER / "source" / "net.py").read_text(), source_text)
    for key, text, expected in (sides, ("converted", converted["net.py"].replace(old, new), converted_text)):
        file, line = first[key].split(":")
        assert file == "net.py"
        assert expected in text.splitlines()[int(line) - 1]


def test_the_tree_opens_the_way_to_the_divergence(verify):
    output = verify("inference", *FAULTS["GELU form"][1:], options=["--format", "text", "--depth", "1"], status=1)
    (marked,) = (line for line in output.splitlines() if "<- first divergence" in line)
    assert marked.split()[:2] == ["1", "(GELU)"]
    assert "The first divergence is in block.mlp.1" in output
    assert "query" not in output


def test_two_faults_are_told_apart(verify):
    report = verify("inference", *FAULTS["leak"][1:], *FAULTS["GELU form"][1:])
    assert [row["path"] for row in report["modules"] if not row["match"]] == ["", "stem.leak", "block.mlp.1"]


def test_tolerances_can_be_set(verify):
    verify("inference", *FAULTS["GELU form"][1:], options=["--tolerance", "1e-2"], status=0)
    assert verify("inference", options=["--tolerance", "gradient=1e-12"])["mismatches"][0]["kind"] == "gradient"
    assert "--tolerance" in verify("inference", options=["--tolerance", "speed=1"], status=2)


def test_harmless_edits_match(verify):
    edits = "self.stem = Stem(width)", "self.stem = Stem(width); mst.set_name(self.stem.norm.weight, 'scale')"
    edits += "self.relu(", "F.relu(", "mst.nn.LeakyReLU(0.2)", "nn.LeakyReLU(0.2, inplace=True)"
    report = verify("training", *edits)
    assert verify("inference", *edits)["mismatches"] == report["mismatches"] == []
    assert "stem.relu" in report["warnings"][1]
    assert "stem.norm.gamma" in report["warnings"][0]


def test_a_torch_optimizer_takes_the_steps(verify):
    """It decays every weight, where MindSpore's spares gamma and beta."""
    report = verify("training", "mst.nn.Momentum(", "torch.optim.SGD(", options=["--tolerance", "step=1e-3"])
    assert 1e-3 < report["errors"]["step"] < 0.1
    assert "gamma" in report["mismatches"][0]["message"]


def test_an_output_that_ignores_the_input_gets_a_warning(verify):
    report = verify("deaf")
    assert report["match"]
    assert "does not depend on the input" in report["warnings"][0]


def test_rounding_that_a_model_amplifies_is_no_mismatch(verify):
    report = verify("chaotic")
    assert report["match"]
    assert report["errors"]["output"] > 1e-3
    assert "Rounding alone" in report["warnings"][0]
    assert verify("chaotic", "* 12", "* 12.01")["first_divergence"] == "0"


def test_a_weight_that_the_checkpoint_lacks_fails(verify):
    messages = [each["message"] for each in verify("incomplete")["mismatches"]]
    assert messages == [f"the weight 3.{leaf} is not in network.ckpt" for leaf in ("weight", "bias")]


def test_a_conversion_that_cannot_be_built_names_its_side_and_line(verify):
    output = verify("inference", "nn.ReLU()", "nn.Missing()", status=2)
    assert "The PyTorch side could not build the model" in output
    assert "net.py:" in output


@pytest.mark.parametrize("options", [["--train"], ["--input", "1,3,8,8"], ["--steps", "2"], ["--seed", "1"], OPTIMIZER])
def test_options_must_agree_with_the_recording(options, verify):
    assert "The recording was made with" in verify("inference", options=options, status=2)
