package auth

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"everestagi.com/everest/internal/host/safefile"
)

// ReadKey gives an API key, or if that is empty, the one in a file.
func ReadKey(key, file string) (string, error) {
	if key != "" {
		return CleanToken(key)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("the API key file cannot be read: %w", err)
	}
	return CleanToken(safefile.Text(data))
}

// CleanToken takes the space off a token as it was typed or saved, and refuses one that no header could carry.
func CleanToken(text string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", errors.New("the token has NUL bytes; if it is UTF-16 without a byte order mark, save it as UTF-8")
	}
	token := strings.TrimSpace(text)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the token is empty, or is more than one word")
	}
	return token, nil
}
