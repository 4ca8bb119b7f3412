"""Imported by a program: notes the thread on which each run of ptxas starts."""

import sys
import threading

threads = []


def on_workers():
    return sum(each is not threading.main_thread() for each in threads)


def _note(event, arguments):
    if event == "subprocess.Popen" and "gpu-name" in str(arguments[1]):
        threads.append(threading.current_thread())


sys.addaudithook(_note)
