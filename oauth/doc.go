// Package oauth signs one user in to MCP servers, keeps the tokens and renews
// them. An [Authorizer] goes into the config of an [mcphub.Hub].
//
// A program on the user's machine sets [Config.OpenURL], and a sign-in starts
// when a server first asks for one. A service sets [Config.RedirectURL] and
// calls [Authorizer.Begin] and [Authorizer.Finish] from its handlers.
//
// # Particular issuers
//
// Some issuers list one way to send the client's secret and read another, so the
// Basic header and the form are both tried. A refused registration is tried again
// in the other forms that issuers are known to want. Google is asked for a refresh
// token with access_type=offline. At Keycloak the client registers with no scope,
// so that the realm's default scopes stay. Microsoft Entra ID gets PKCE though it
// declares none, and no prompt=consent, and may name its issuer with {tenantid}.
//
// # Renewal
//
// A token is refreshed once across all calls and processes. If that fails, the
// tokens are kept, unless the issuer itself answers invalid_grant or
// invalid_client: an outage, a gateway's error page or a mistyped secret ends
// nothing. If the new token cannot be stored, the request fails and the next one
// stores it; a process that ends in between may cost the user a sign-in.
//
// If a server names a new issuer, the old tokens are not sent there. Nor is a
// configured client that has signed in before, until the user logs out.
//
// A token that was stored by its URL alone moves to the entry at that URL when it
// is first used. If two entries have the URL, it serves neither.
//
// # What is checked
//
// PKCE with S256 is always sent. An issuer that does not declare it, or whose
// metadata gives another name, must be the configured one. Metadata that describes
// another resource is refused (RFC 8707), unless the parameters set "resource", and
// so is a redirect with the wrong state or iss. Only http and https URLs are
// fetched or opened.
//
// A server cannot send a sign-in further inside than it is itself: a public one not
// to a private or loopback address, a private one not to loopback, and none to a
// link-local address. That rule goes by DNS, and is applied again to the address
// that is dialled, unless a proxy or [Config.HTTPClient] dials. A name that only a
// proxy resolves counts as public. The server's own name is trusted to resolve
// honestly. Requests to issuers never use the hub's HTTP client, which may carry a
// server's credentials.
package oauth
