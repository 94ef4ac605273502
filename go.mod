module github.com/belay-go/belay

go 1.26.0

require (
	github.com/agext/levenshtein v1.2.3
	github.com/google/jsonschema-go v0.4.3
)
