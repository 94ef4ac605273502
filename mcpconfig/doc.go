// Package mcpconfig turns config files, belay's own and other applications',
// into servers and models. Variables stay references until a server or a model
// is resolved, so one that is not set fails nothing else.
//
// Most programs need only [Load], [Config.ServersAndPolicy] and [Config.ResolveModel].
// [Loader.Import], [AddServers], [RemoveServer], [AddRules] and [RemoveRule] are for
// those that edit the user's file.
//
// # Files
//
// A file is JSON with comments and trailing commas, in UTF-8 or in UTF-16 with a
// byte order mark. Beside the limits of [Loader], it may have 10,000 tool rules of
// another application. A repeated key is an error. A valid value that is probably
// a slip gets a warning with the fix, such as $NAME for ${NAME}, or "docker run"
// without -i.
//
// An entry of "tools" with the type "mcp" or "sse" is an [llm.Hosted], and also
// takes "url", "authorization" and "server_description". One with the type
// "mcp_remote_client" is a required server that belay connects to, and asks only
// with "require_approval": "always". Its keys are name, url, transport,
// authorization_token, headers, allowed_tools, and timeout and sse_read_timeout in
// seconds.
//
// # Variables that a command gets
//
// Beside its "env" and the base set of package mcphub, a command gets those that
// its command line needs:
//
//   - docker, podman and nerdctl get each NAME of "-e NAME", and DOCKER_HOST and
//     the like.
//   - npx, uvx and their like get the choice of registry, such as
//     NPM_CONFIG_REGISTRY, with any password that it holds.
//   - ssh gets SSH_AUTH_SOCK.
//   - A shell, or mcp-remote, gets each $NAME in its arguments. A ${NAME} that only
//     the entry's "env" sets is left for the program to fill in.
//
// # Other applications' files
//
// The dialect follows from the root key or the path, or else from the entries'
// keys. A file is TOML if it ends in .toml. If nothing settles it, every
// application's restrictions hold, and a "timeout" is milliseconds (seconds below
// 1000).
//
//   - Other spellings become belay's: transport, baseUrl, uri, cmd, envs,
//     workingDirectory, requestInit and isActive.
//   - ${env:NAME}, {env:NAME}, Gemini CLI's $NAME and Codex's keys that end in
//     _env_var become ${NAME}. ${file:path} becomes a variable, which a warning
//     names.
//   - ${input:id} becomes the user's answer, else its default, else ${ID}. A
//     password is never asked for.
//   - A project's relative paths set "cwd", and a whole command line in Cursor's
//     "command" is split.
//   - An mcp-remote bridge becomes a direct connection, unless that would lose a
//     setting.
//   - A deny that depends on a call's arguments blocks the whole tool. An allow
//     with a wildcard is left out, since it could match more tools here.
//   - Of a belay file's "permissions", the deny and ask rules that may cover the
//     server carry over, and an allow rule that names it is a grant.
//   - VS Code's sandbox becomes one with no network, "readOnly", allowWrite as
//     "write" and its denials as "deny". A folder that may hold hooks or settings
//     becomes "read". With allowedDomains, a pattern or an unknown rule, the server
//     is disabled.
//   - envFile and headersHelper are left out, and WebSocket, unix:// and Zed's
//     extensions are skipped, each with a warning.
//
// Applications merge several files, so a rule may stand far from its server. For a
// file in its usual place, the rules in these hold too, and one file's allow does
// not lift another's deny. If one cannot be read, the server is disabled.
//
//   - Claude Code: permissions and disabled servers in the managed, user, project
//     and local settings, and in ~/.claude.json.
//   - Gemini CLI: mcp.allowed, mcp.excluded, tools.exclude, tools.core and
//     tools.confirmationRequired in the system, user and project settings; server
//     toggles; and the user's and system's policy files, for the default mode.
//   - opencode: permission, tools, the default agent's own, and enabled, in the
//     global and project files and the OPENCODE_* variables.
//   - Zed: tool_permissions, the default profile and enabled, in the user and
//     project settings.
//   - Codex: enabled, enabled_tools and disabled_tools, in the user and project
//     files.
//
// A profile or agent that the application does not start with is not read, nor is a
// rule that is not in a local file.
package mcpconfig
