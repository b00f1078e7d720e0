"""Work with settings."""

import argparse
from pathlib import Path

from yarl import URL

from gateway.cli.common import declare_settings, read_settings


def declare(parser: argparse.ArgumentParser) -> None:
    check = parser.add_subparsers(required=True).add_parser("check", help="validate the settings, and summarise them")
    check.add_argument("file", nargs="?", type=Path, help="the same as --config")
    declare_settings(check)


def run(args: argparse.Namespace) -> int:
    args.config = args.file or args.config
    settings = read_settings(args)
    print(f"The settings are valid.\nlisten    {settings.host}:{settings.port}")
    for upstream in settings.upstreams:
        address = upstream.provider or URL(upstream.url).with_query(None)
        key = "the gateway's" if upstream.holds_key else "the client's"
        print(f"upstream  {', '.join(upstream.models)} -> {address}, with {key} key")
    for name, policy in settings.policies.items():
        print(f"policy    {name}: {policy.sampling}, up to {policy.max_samples} samples, on_block {policy.on_block}")
        if policy.escalate_to:
            print(f"          escalates to {policy.escalate_to.model or policy.escalate_to.upstream}")
    print(f"cache     {'Redis' if settings.cache.url else 'memory'}")
    return 0
