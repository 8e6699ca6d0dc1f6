"""As `lab_process.py`, but each byte for a serial port also goes to STUDY/levels.txt, with its time."""

import runpy
import sys
import time
from pathlib import Path

import serial

if __name__ == "__main__":
    write, levels = serial.Serial.write, Path(sys.argv[3], "levels.txt")

    def timed_write(port, content):
        line = b"%.6f %d\n" % (time.monotonic(), content[0])
        with levels.open("ab") as file:
            file.write(line)
        return write(port, content)

    serial.Serial.write = timed_write
    runpy.run_path(str(Path(__file__).with_name("lab_process.py")), run_name="__main__")
