// Package redact masks credential-shaped strings in text that is about to leave
// the machine. It goes by shape, so it cannot find every secret.
package redact

import (
	"regexp"
	"slices"
	"strings"
)

const mask = "[masked]"

// colour is a terminal's code for one, which a tool may print around a name or its value.
const colour = `\x1b\[[\d;]*m`

var (
	// Truncation may have taken a key's BEGIN line or its END line, so either is enough.
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*-----|.*)|` +
		`(?:[A-Za-z0-9+/=]{4,}(?:\r?\n|\\n))+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----`)
	// A colour, or a line break as JSON writes it, ends in a letter and so hides the start of a word.
	knownToken = regexp.MustCompile(`(\b|` + colour + `|\\[nrt])(?:` + strings.Join([]string{
		`[sr]k[-_][\w-]{16,}`, `gh[pousr]_\w{20,}`, `github_pat_\w{20,}`, `glpat-[\w-]{16,}`, `xox[a-z]-[\w-]{10,}`, `xapp-[\w-]{10,}`,
		`(?:AKIA|ASIA)[A-Z0-9]{16}`, `AIza[\w-]{30,}`, `ya29\.[\w-]{20,}`, `(?:npm|hf|gsk|whsec|dop_v1|shpat)_\w{20,}`, `pypi-[\w-]{30,}`,
		`SG\.[\w-]{16,}\.[\w-]{16,}`, `eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`, `hooks\.slack\.com/services/[\w/]+`,
	}, "|") + `)`)
	// In these the secret lies between two groups, which stay, as in "https://user:SECRET@".
	labelled = []labelledSecret{
		{[]string{"://"}, regexp.MustCompile(`(://[^\s:/@]*:)[^\s/]+(@)`)},
		// https://SECRET@github.com
		{[]string{"://"}, regexp.MustCompile(`(://)[\w-]{20,}(@)`)},
		// https://files.test/a?X-Amz-Signature=SECRET
		{[]string{"://"}, regexp.MustCompile(`(?i)([?&](?:key|sig|[\w-]*signature)=)[\w%.~+/=-]{12,}()`)},
		{[]string{"bearer", "basic", "authorization"}, regexp.MustCompile(`(?i)(\b(?:bearer|basic|authorization: *\w+) +)[\w.~+/=-]{8,}()`)},
		// Docker's "auth": "SECRET", and Kubernetes' client-key-data: SECRET
		{[]string{`"auth"`, "key-data"}, regexp.MustCompile(`("auth": *"|key-data: *)[\w+/=]{12,}()`)},
		// Server=db;Pwd=SECRET;
		{[]string{";pwd="}, regexp.MustCompile(`(?i)(;pwd=)[^\s;]+()`)},
		// mysql -u root -pSECRET, and sshpass -p SECRET
		{[]string{"mysql", "sshpass", "docker login"},
			regexp.MustCompile(`(\bmysql\w* (?:[^\n|;&]* )?-p|\b(?:sshpass|docker login[^\n|;&]*) -p +)\S+()`)},
		// machine example.com login me password SECRET
		{[]string{" login "}, regexp.MustCompile(`(\blogin +\S+ +password +)\S+()`)},
		// <password>SECRET</password>
		{[]string{"</"}, regexp.MustCompile(`(?i)(<[\w.-]*` + secretName + `>)[^<\n]{4,}(</)`)},
		// STRIPE_KEY=SECRET. In code, a name with this ending mostly holds something shorter, such as SORT_KEY = "name".
		{[]string{"_key"}, regexp.MustCompile(`([A-Z\d]_KEY(?:=|: )["']?)[\w:+/=-]{16,}()`)},
		// Kubernetes' "name: DB_PASSWORD", and then "value: SECRET", in YAML or JSON
		{[]string{"value"}, regexp.MustCompile(`(?i)(name"?: *"?[\w.-]*` + secretName + `"?,?\s+"?value"?: *)[^\r\n]+()`)},
		// A line of an .env file ends only at its end, whatever the password holds.
		{secretWords, regexp.MustCompile(`(?m)(^(?:export )?[A-Z\d_]*(?:PASSWORD|PASSWD|PASSPHRASE|_PASS)=)[^\s"']\S{3,}()`)},
		{[]string{"cookie"}, regexp.MustCompile(`(?i)(\b(?:set-)?cookie: *)[^\r\n]+()`)},
		{[]string{"curl"}, regexp.MustCompile(`(\bcurl\b[^\n]*? (?:-u|--user)[ =]["']?[^\s:]*:)[^\s"']+()`)},
		{secretWords, regexp.MustCompile(`(?i)(--[\w-]{0,40}` + secretName + ` +)[^\s-]\S{3,}()`)},
		{secretWords, regexp.MustCompile(`(?i)(` + secretName + `\\?["']?` + gap + `(?::=|=>|[:=])` + gap + `)` +
			`(?:"[^"\n]{4,}"|'[^'\n]{4,}'|\\?["']?[^\s"',;&]{4,})()`)},
	}
	// Each secretName holds one of these.
	secretWords = []string{"pass", "_pwd", "secret", "token", "credential", "key"}
)

type labelledSecret struct {
	// A text with none of these, in lower case, is spared the slow pattern.
	words   []string
	pattern *regexp.Regexp
}

// What may stand on either side of the "=" after a name.
const gap = `(?:[ \t]|` + colour + `)*`

// How the name of a secret ends.
const secretName = `(?:password|passwd|passphrase|_pass|_pwd|secret|token|credentials?|` +
	`(?:api|access|private|secret|account|signing|encryption|master)[_-]?key)(?:[_-](?:key|base|id|value))*`

// Mask hides secrets and keeps every line in its place.
func Mask(text string) string {
	if strings.Contains(text, "PRIVATE KEY") {
		text = privateKey.ReplaceAllStringFunc(text, func(key string) string {
			return mask + strings.Repeat("\n"+mask, strings.Count(key, "\n"))
		})
	}
	text = knownToken.ReplaceAllString(text, "${1}"+mask)
	lower := strings.ToLower(text)
	for _, secret := range labelled {
		if slices.ContainsFunc(secret.words, func(word string) bool { return strings.Contains(lower, word) }) {
			text = secret.pattern.ReplaceAllString(text, "${1}"+mask+"${2}")
		}
	}
	return text
}
