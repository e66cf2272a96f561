"""Rewrites the answers in salt.json with those of an installed Salt.

Add a case with only its template, then run this with Salt's Python:

    $SALT_BIN/python record.py salt.json
"""
import copy
import json
import logging
import os
import sys
import tempfile
import time

import salt.config
import salt.modules.match  # registers ifelse
import salt.utils.data
import salt.utils.templates


def answer(recording, case, opts):
    context = copy.deepcopy(recording["context"])
    options = case.get("options", {})

    def getter(name):
        return lambda key, default=None: salt.utils.data.traverse_dict_and_list(context[name], key, default)

    context.update(
        opts=dict(opts, jinja_env=options, allow_undefined=options.get("allow_undefined")),
        salt={"pillar.get": getter("pillar"), "grains.get": getter("grains")},
        saltenv="base",
        _pillar_rend=True,
    )
    try:
        # Salt adds back the final newline that Jinja drops; that is the business of package sls.
        text = salt.utils.templates.render_jinja_tmpl(case["template"], context)
        return {"want": text[:-1] if case["template"].endswith("\n") else text}
    except Exception as error:
        message = str(error).split("\n")[0].split("; line")[0]
        # Scripts match on the words for an undefined value, so those must be the same.
        return {"fails": True, "message" if message.startswith("Jinja variable") else "error": message}


def main(path):
    logging.disable(logging.CRITICAL)
    os.environ["TZ"] = "UTC"
    time.tzset()
    with open(path) as file:
        recording = json.load(file)
    with tempfile.TemporaryDirectory() as root:
        for name, text in recording["files"].items():
            os.makedirs(os.path.dirname(os.path.join(root, name)), exist_ok=True)
            with open(os.path.join(root, name), "w") as file:
                file.write(text)
        roots = {"base": [root]}
        opts = dict(salt.config.DEFAULT_MINION_OPTS, file_client="local", cachedir=root, pillar_roots=roots, file_roots=roots)
        cases = [
            {**{key: case[key] for key in ("template", "options") if key in case}, **answer(recording, case, opts)}
            for case in recording.pop("cases")
        ]
    with open(path, "w") as file:
        lines = ",\n".join("  " + json.dumps(case, ensure_ascii=False) for case in cases)
        file.write(json.dumps(recording, indent=1)[:-2] + ',\n "cases": [\n' + lines + "\n ]\n}\n")


main(sys.argv[1])
