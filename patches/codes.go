package patches

// A code names a kind of finding. docs/findings.md has an example of each.
type code string

const (
	// The file.
	codeSyntax        code = "syntax"
	codeDuplicateKey  code = "duplicate-key"
	codeUnknownKey    code = "unknown-key"
	codeFormat        code = "format"
	codeLimit         code = "limit"
	codeWrongCRD      code = "wrong-crd"
	codeBadVersion    code = "bad-version"
	codeBadRange      code = "bad-range"
	codeEmptyRange    code = "empty-range"
	codeUnusedRange   code = "unused-range"
	codeDuplicateName code = "duplicate-name"
	codeBadCEL        code = "bad-cel"
	codeUnknownFunc   code = "unknown-func"
	codeLiteralNull   code = "literal-null"
	codeUnquoted      code = "unquoted-version"
	codeUnknownCode   code = "unknown-code"

	// Paths and values, held against the schema.
	codeBadPath        code = "bad-path"
	codeOutsideSpec    code = "outside-spec"
	codeUnknownPath    code = "unknown-path"
	codeDroppedRead    code = "dropped-read"
	codePrunedWrite    code = "pruned-write"
	codeImpossibleTest code = "impossible-test"
	codeRetiredDefault code = "retired-default"
	codeBreakingChange code = "breaking-change"

	// Trials.
	codeEntryFails    code = "entry-fails"
	codeInvalidResult code = "invalid-result"
	codeOptionalField code = "optional-field"
	codeMayFail       code = "may-fail"
	codeNotIdempotent code = "not-idempotent"
	codeNeverActs     code = "never-acts"
	codeExampleFails  code = "example-fails"
	codeDefaultCR     code = "default-cr"
	codeIncomplete    code = "incomplete"

	// Leftovers.
	codeBadRemoval  code = "bad-removal"
	codeUnknownKind code = "unknown-kind"
)

// silenceable lists the codes that can be a warning about an entry.
var silenceable = []code{
	codeUnusedRange, codeLiteralNull, codeUnknownPath, codeImpossibleTest, codeOptionalField,
	codeMayFail, codeNotIdempotent, codeNeverActs, codeBadRemoval, codeUnknownKind,
}
