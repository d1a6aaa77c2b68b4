"""A JupyterLab on the loopback interface, with settings of its own."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat

SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "apputils-extension/themes": {"adaptive-theme": True},
}


@contextmanager
def serve(folder, cells):
    """Yields the address of a notebook with these cells."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel
    )
    nbformat.write(notebook, folder / "views.ipynb")
    for name, values in SETTINGS.items():
        path = folder / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    token, env = secrets.token_hex(), {"PYTHONPATH": str(Path(__file__).parent)}
    env |= {f"JUPYTER_{name.upper()}_DIR": str(folder / name) for name in ("config", "runtime")}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
    ]
    options += ["--LabApp.extension_manager=readonly", f"--IdentityProvider.token={token}"]
    options += [f"--LabApp.app_settings_dir={Path(__file__).parent.parent / '.jupyter'}"]
    with (folder / "lab.log").open("w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(command, cwd=folder, env=os.environ | env, stderr=log)
    try:
        for _ in range(1200):
            assert server.poll() is None, (folder / "lab.log").read_text()
            if any(folder.glob("runtime/jpserver-*-open.html")):  # written after the .json
                break
            time.sleep(0.1)
        url = json.loads(next(folder.glob("runtime/jpserver-*.json")).read_text())["url"]
        yield f"{url}doc/tree/views.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


def run_all(page, url):
    """The cells' output areas, once the last has one."""
    page.set_default_timeout(300_000)
    page.goto(url)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
    )
    page.evaluate("jupyterapp.shell.collapseLeft()")
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    outputs = page.locator(".jp-Cell-outputArea")
    outputs.last.locator(".jp-OutputArea-output").first.wait_for()
    return outputs
