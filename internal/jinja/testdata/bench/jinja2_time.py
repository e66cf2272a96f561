"""Times Jinja2 on formula.sls, compiled once, in the sandbox that Salt uses.

    $SALT_BIN/python jinja2_time.py
"""
import hashlib
import json
import os
import time

import jinja2
import jinja2.sandbox
from salt.utils.data import traverse_dict_and_list
from salt.utils.jinja import SerializerExtension
from salt.utils.yamlencoding import yaml_dquote

os.chdir(os.path.dirname(os.path.abspath(__file__)))
with open("context.json") as file:
    context = json.load(file)
context["salt"] = {"pillar.get": lambda key, default: traverse_dict_and_list(context["pillar"], key, default)}
for kind in (jinja2.sandbox.SandboxedEnvironment, jinja2.Environment):
    env = kind(
        loader=jinja2.FileSystemLoader("."),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do", SerializerExtension],
        auto_reload=False,
    )
    env.filters["yaml_dquote"] = yaml_dquote
    template = env.get_template("formula.sls")
    digest = hashlib.sha256(template.render(context).encode()).hexdigest()
    start = time.process_time()
    for _ in range(500):
        template.render(context)
    print(f"{kind.__name__}: {(time.process_time() - start) * 2000:.0f} cpu-µs/op, output {digest}")
