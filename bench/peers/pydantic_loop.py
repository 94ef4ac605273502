"""Does the job with Pydantic AI's agent, streaming each turn."""

import asyncio
import json
import sys
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Any

from pydantic_ai import Agent, AgentStreamEvent, RunContext, Tool, UsageLimits
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

job: dict[str, Any] = json.loads(Path(sys.argv[1]).read_text())


async def read(**_: Any) -> str:
    return str(job["result"])


async def drain(_: RunContext[None], events: AsyncIterable[AgentStreamEvent]) -> None:
    async for _event in events:
        pass


async def run(agent: Agent[None, str]) -> None:
    limits = UsageLimits(request_limit=job["turns"])
    result = await agent.run(job["prompt"], usage_limits=limits, event_stream_handler=drain)
    if not result.output.endswith("Finished."):
        raise RuntimeError(f"a run answered {result.output}")


async def main() -> None:
    provider = AnthropicProvider(base_url=job["url"], api_key="bench-key")
    agent: Agent[None, str] = Agent(
        AnthropicModel("claude-sonnet-5-5", provider=provider),
        model_settings={"max_tokens": 4096},
        tools=[Tool.from_schema(read, t["name"], t["description"], t["inputSchema"]) for t in job["tools"]],
    )
    await asyncio.gather(*(run(agent) for _ in range(job["runs"])))


asyncio.run(main())
