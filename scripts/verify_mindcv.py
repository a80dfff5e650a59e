"""Run `mstorch verify` on a small model of each mindcv 0.3.0 family, and print the table of docs/verify.md.

MindSpore's side is kept in the recordings folder, about 11 GB in all, so that a second run needs no MindSpore.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

# By input shape. halonet, pvt, rexnet and volo fail under MindSpore 2.10 itself.
MODELS = {
    "1,3,64,64": """
        BiT_resnet50 convnextv2_atto densenet121 dpn92 edgenext_xx_small efficientnet_b0 ghostnet_050 googlenet
        hrnet_w32 mixnet_s mnasnet_050 mobilenet_v1_025 mobilenet_v2_035_96 mobilenet_v3_small_075
        poolformer_s12 pvt_v2_b0 regnet_x_200mf repvgg_a0 res2net50 resnest14 resnet18 resnetv2_50 seresnet18
        shufflenet_v1_g3_05 shufflenet_v2_x0_5 skresnet18 squeezenet1_1 xception""",
    "1,3,96,96": "inception_v3 inception_v4",
    "1,3,128,128": "mobilevit_xx_small",  # at 64 its last softmax has one element, which spoils MindSpore's gradients
    "1,3,160,160": "cmt_tiny",
    "1,3,224,224": """
        cait_xxs24_224 coat_lite_tiny convit_tiny crossvit_9 mae_b_16_224_finetune mlp_mixer_s_p32
        nasnet_a_4x1056 pit_ti pnasnet repmlp_t224 swin_tiny vgg11 visformer_tiny vit_b_32_224 xcit_tiny_12_p16_224""",
    "1,3,256,256": "swinv2_tiny_window8",
}
SHAPES = {name: shape for shape, names in MODELS.items() for name in names.split()}


def verify(args, name):
    recording = args.recordings / f"{name}.zip"
    command = [sys.executable, "-m", "mstorch", "verify", args.source, args.converted, "--format", "json"]
    command += ["--model", f"mindcv.models:create_model({name!r})", "--input", SHAPES[name]]
    command += [
        "--mindspore-python",
        args.mindspore_python,
        "--against" if recording.exists() else "--record",
        recording,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:
        return False, " ".join(done.stderr.split("Error: ", 1)[-1].split())
    report = json.loads(done.stdout)
    if not report["match"]:
        return False, f"{report['first_divergence']}: {report['mismatches'][0]['message']}"
    cells = [f"{report['errors'][kind]:.1e}" for kind in ("output", "module", "gradient")]
    return not report["warnings"], " | ".join(cells + report["warnings"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="the folder that holds the mindcv package")
    parser.add_argument("converted", help="the same folder after `mstorch convert`")
    parser.add_argument("names", nargs="*", help="the models to run; all by default")
    parser.add_argument("--mindspore-python", required=True)
    parser.add_argument("--recordings", required=True, type=Path)
    args, failures = parser.parse_args(), 0
    print("| Model | Input | Output | Worst module | Worst gradient |\n|---|---|---|---|---|")
    for name in args.names or sorted(SHAPES, key=str.lower):
        matches, cells = verify(args, name)
        failures += not matches
        print(f"| `{name}` | {SHAPES[name]} | {cells} |", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
