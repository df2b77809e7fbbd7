"""Brings the experiments' page and figures into the site, where links to them then work too."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent


def on_files(files, config):
    for path in [ROOT / "experiments" / "README.md", *ROOT.glob("experiments/*.png")]:
        files.append(File.generated(config, f"experiments/{path.name}", abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    return markdown.replace("](../experiments/", "](experiments/").replace("](../docs/", "](../")
