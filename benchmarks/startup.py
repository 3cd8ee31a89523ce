"""Start to serving, against a bare one-tab Gradio app."""

import statistics
import sys

from backend.core.contract import config
from benchmarks.report import report
from benchmarks.server import serving

ROUNDS = 5
BARE = """
import gradio as gr
with gr.Blocks(analytics_enabled=False) as demo, gr.Tab("One"):
    slider, out = gr.Slider(), gr.Textbox()
    slider.change(str, slider, out)
demo.launch(ssr_mode=False)
"""


def main() -> None:
    """Start the two in turn, and compare their medians. The first round only warms the disk."""
    commands = ([sys.executable, "-c", BARE], [sys.executable, str(config.ROOT / "app.py")])
    times: tuple[list[float], ...] = ([], [])
    for _ in range(ROUNDS + 1):
        for command, seconds in zip(commands, times, strict=True):
            with serving(command) as server:
                seconds.append(server.seconds)
    bare, ours = (statistics.median(seconds[1:]) for seconds in times)
    report(f"start to serving, {ours:.2f} s against a bare {bare:.2f} s", ours / bare, 1.5, "x")
