// Does the job with the Vercel AI SDK's streaming loop.
import { readFileSync } from "node:fs";
import { createAnthropic } from "@ai-sdk/anthropic";
import { jsonSchema, stepCountIs, streamText, tool, type JSONSchema7, type ToolSet } from "ai";

interface Job {
  url: string;
  runs: number;
  turns: number;
  prompt: string;
  result: string;
  tools: { name: string; description: string; inputSchema: JSONSchema7 }[];
}

const job: Job = JSON.parse(readFileSync(process.argv[2], "utf8"));
const model = createAnthropic({ baseURL: `${job.url}/v1`, apiKey: "bench-key" })("claude-sonnet-5-5");
const tools: ToolSet = Object.fromEntries(
  job.tools.map((t) => [
    t.name,
    tool({ description: t.description, inputSchema: jsonSchema(t.inputSchema), execute: async (): Promise<string> => job.result }),
  ]),
);

async function run(): Promise<void> {
  const result = streamText({ model, tools, prompt: job.prompt, maxOutputTokens: 4096, stopWhen: stepCountIs(job.turns) });
  const answer: string = await result.text;
  if (!answer.endsWith("Finished.")) throw new Error(`a run answered ${answer}`);
}

await Promise.all(Array.from({ length: job.runs }, run));
