"""Calls python_report with the standard library alone, prints the result and saves the chart."""

import base64
import json
import os
import urllib.request
from pathlib import Path

code = """
import json
import matplotlib.pyplot as plt

sales = json.load(open("data.json"))
plt.bar(sales.keys(), sales.values())
plt.show()
sum(sales.values())
"""

request = urllib.request.Request(
    os.environ.get("FUMEHOOD_URL", "http://127.0.0.1:8700") + "/tools/python_report",
    data=json.dumps({"code": code, "data": {"north": 120, "south": 95}}).encode(),
    headers={"Content-Type": "application/json"},
)
if key := os.environ.get("FUMEHOOD_API_KEY"):
    request.add_header("Authorization", f"Bearer {key}")

with urllib.request.urlopen(request) as response:
    text, *charts = json.load(response)["content"]

print(text["text"])
for number, chart in enumerate(charts, 1):
    Path(f"chart-{number}.png").write_bytes(base64.b64decode(chart["data"]))
