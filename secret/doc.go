// Package secret keeps credentials out of output. A [Value] prints as a mask,
// and a [Masker] removes known credentials from text that comes back. The
// package also holds the one rule for what a credential looks like.
//
// # What is masked
//
// A value is masked only if it is declared a credential, or stands in a
// credential's place and is unlike ordinary words:
//
//   - A model's key, a bearer token, a client secret, a stored token, or an
//     authorization or key header: everywhere, unless it is a placeholder such as
//     "lm-studio".
//   - A variable, flag or connection string field named like TOKEN or PASSWORD:
//     everywhere, but one ordinary word only behind that name.
//   - The password in a URL: everywhere, but an ordinary word only inside a URL.
//   - Any other header, a server URL's query or path, or a setting such as
//     SORT_KEY: only if it looks generated, and never if it is [Plain].
//   - A header or query value that names a tenant, such as X-Workspace-Id: only if
//     it starts as a well-known service's tokens do.
package secret
