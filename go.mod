module github.com/belay-go/belay

go 1.26.0

require (
	github.com/agext/levenshtein v1.2.3
	github.com/clipperhouse/displaywidth v0.11.0
	github.com/google/jsonschema-go v0.4.3
	golang.org/x/sys v0.51.0
	golang.org/x/term v0.49.0
)

require github.com/clipperhouse/uax29/v2 v2.7.0 // indirect

require github.com/kljensen/snowball v0.10.0
