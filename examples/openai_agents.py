"""An agent that computes in a live session: pip install openai-agents ./clients/python"""

import sys

from agents import Agent, Runner, function_tool
from fumehood import Client

with Client() as client, client.session(live=True) as session:

    @function_tool
    def run_python(code: str) -> str:
        """Run Python with pandas, and no network. Variables last from call to call."""
        result = session.run(code)
        return "".join([result.stdout, result.stderr, result.result or "", result.message or ""])

    agent = Agent(name="Analyst", instructions="Compute your answers.", tools=[run_python])
    print(Runner.run_sync(agent, sys.argv[1]).final_output)
