from pathlib import Path

ROOT = Path(__file__).parent.parent
GOLDEN, FORMATS = ROOT / "tests" / "golden", ROOT / "tests" / "formats"
