"""Revenue by region and quarter: prints a table and saves a chart."""

import matplotlib.pyplot as plt
import pandas as pd

sales = pd.read_csv("sales.csv")
revenue = sales.pivot_table(index="region", columns="quarter", values="revenue", aggfunc="sum")
print(revenue.to_markdown())

revenue.plot.bar(rot=0, title="Revenue by region", xlabel="", ylabel="Revenue")
plt.savefig("revenue.png")
