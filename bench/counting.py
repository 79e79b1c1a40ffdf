"""What the other tokenizers and the local embedding model cost the gateway, beside o200k.

Every request is cut to 8K. The two models are downloaded unless they are in Hugging Face's cache.
"""

from doors import Setup, command_line, doors, heading, row, start_provider
from gateway import cases, compare

CUT = "contextWindow: 8192"
SETUPS = {
    "o200k": Setup(f"{CUT}, tokenizer: o200k_base"),
    "cl100k": Setup(f"{CUT}, tokenizer: cl100k_base"),
    "Estimate": Setup(CUT),
    "SmolLM2's": Setup(f"{CUT}, tokenizer: HuggingFaceTB/SmolLM2-135M-Instruct"),
    "o200k and MiniLM": Setup(f"{CUT}, tokenizer: o200k_base", "memory: {embeddings: local}"),
}
CASES = ["70 KB", "500 KB", "OpenClaw, 54 tools, 187 KB"]


def main() -> None:
    args = command_line(__doc__).parse_args()
    port = start_provider()
    with doors(args.dunnage, port, SETUPS) as up:
        heading(up)
        for case in filter(lambda case: case.label in CASES, cases(args.data)):
            compare(up, port, case, args.data, rounds=5)
        row("Memory after all this, MB", [door.megabytes() for door in up], digits=0)


if __name__ == "__main__":
    main()
