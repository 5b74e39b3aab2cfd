package updater

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/creativeprojects/go-selfupdate"
	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/semver"

	"everestagi.com/everest/internal/host/outbound"
)

// The files at a release address, besides the archives.
const (
	ManifestName    = "manifest.yaml"
	ChecksumsName   = "checksums.txt"
	SignatureSuffix = ".sig"
)

const (
	maxIndexBytes   = 1 << 20
	maxArchiveBytes = 256 << 20
	indexTimeout    = time.Minute
)

// ErrUnverified marks a download that is not what its publisher says it is.
var ErrUnverified = errors.New("the download cannot be trusted")

// ArchiveName names a release's archive for a platform such as "linux_amd64".
func ArchiveName(version, platform string) string {
	return "everest_" + version + "_" + platform + ".tar.gz"
}

// SignedText is what a signature covers. The name holds the version, so an old archive cannot pass as new.
func SignedText(name string, archive []byte) []byte {
	return fmt.Appendf(nil, "everest release\n%x  %s\n", sha256.Sum256(archive), name)
}

// A source is a release address. It stands in for go-selfupdate's HttpSource, which
// has no limits on size, time or redirects.
type source struct {
	base   *url.URL
	client *http.Client
}

func isSecure(address *url.URL) bool {
	return address.Scheme == "https" && address.Host != "" || address.Scheme == "http" && outbound.IsLoopback(address.Hostname())
}

func newSource(address string, transport http.RoundTripper) (*source, error) {
	if address == "" {
		return nil, ErrNoAddress
	}
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || !isSecure(base) {
		return nil, errors.New("the release address must use HTTPS, or be on this machine; check COMPRESS_DOWNLOAD_BASE_URL")
	}
	return &source{base, &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if !isSecure(next.URL) || next.URL.Scheme == "http" && base.Scheme == "https" {
			return errors.New("a redirect leads away from HTTPS")
		}
		if len(earlier) >= 10 {
			return errors.New("too many redirects")
		}
		return nil
	}}}, nil
}

func (s *source) get(ctx context.Context, name string, limit int64, progress func(received, total int64)) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.base.JoinPath(name).String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", name, errors.Unwrap(err)) // without the address, which may hold a credential
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("get %s: %s answered %s", name, s.base.Host, response.Status)
	}
	body := io.LimitReader(response.Body, limit+1)
	if progress != nil {
		body = io.TeeReader(body, &counter{total: response.ContentLength, report: progress})
	}
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("the download of %s was cut short: %w", name, err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than %d MB", name, limit>>20)
	}
	return data, nil
}

// A counter reports how much has been written to it.
type counter struct {
	received, total int64
	report          func(received, total int64)
}

func (c *counter) Write(data []byte) (int, error) {
	c.received += int64(len(data))
	c.report(c.received, c.total)
	return len(data), nil
}

func (s *source) getIndex(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, indexTimeout)
	defer cancel()
	return s.get(ctx, name, maxIndexBytes, nil)
}

// latest gives the highest finished version that has an archive for the platform.
func (s *source) latest(ctx context.Context, platform string) (latest string, err error) {
	data, err := s.getIndex(ctx, ManifestName)
	if err != nil {
		return "", err
	}
	var manifest selfupdate.HttpManifest
	if yaml.Unmarshal(data, &manifest) != nil {
		return "", fmt.Errorf("%s at %s is not a list of releases", ManifestName, s.base.Host)
	}
	for _, release := range manifest.Releases {
		if release == nil || release.Draft || release.Prerelease || !semver.IsValid(release.TagName) || semver.Prerelease(release.TagName) != "" {
			continue
		}
		version := release.TagName[1:]
		isOurs := func(asset *selfupdate.HttpAsset) bool {
			return asset != nil && asset.Name == ArchiveName(version, platform)
		}
		if Newer(version, latest) && slices.ContainsFunc(release.Assets, isOurs) {
			latest = version
		}
	}
	if latest == "" {
		return "", fmt.Errorf("%s has no release for %s", s.base.Host, platform)
	}
	return latest, nil
}

// download gives an archive that has been verified.
func (s *source) download(ctx context.Context, name, publicKey string, progress func(received, total int64)) ([]byte, error) {
	checksums, err := s.getIndex(ctx, ChecksumsName)
	if err != nil {
		return nil, err
	}
	archive, err := s.get(ctx, name, maxArchiveBytes, progress)
	if err != nil {
		return nil, err
	}
	if (&selfupdate.ChecksumValidator{}).Validate(name, archive, checksums) != nil {
		return nil, fmt.Errorf("%w: %s does not match its SHA-256 checksum", ErrUnverified, name)
	}
	if publicKey == "" {
		return archive, nil
	}
	key, err := base64.StdEncoding.DecodeString(publicKey)
	if err != nil || len(key) != ed25519.PublicKeySize {
		return nil, errors.New("this build's public key is not an Ed25519 key in base64")
	}
	encoded, err := s.getIndex(ctx, name+SignatureSuffix)
	if err != nil {
		return nil, fmt.Errorf("this build demands a signature: %w", err)
	}
	signature, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(encoded)))
	if err != nil || !ed25519.Verify(key, SignedText(name, archive), signature) {
		return nil, fmt.Errorf("%w: the signature of %s is wrong", ErrUnverified, name)
	}
	return archive, nil
}
