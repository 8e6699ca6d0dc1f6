"""The official validator's verdict on a BIDS data set."""

import json
import shutil
import subprocess
import sysconfig

from needs import need


def bids_errors(folder):
    validator = shutil.which("bids-validator-deno", path=sysconfig.get_path("scripts"))
    need(validator, "bids-validator-deno is not installed")
    report = subprocess.run([validator, folder, "--format", "json"], capture_output=True, check=False)
    return [issue for issue in json.loads(report.stdout)["issues"]["issues"] if issue["severity"] == "error"]
