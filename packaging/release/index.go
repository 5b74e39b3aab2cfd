package main

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/creativeprojects/go-selfupdate"
	"go.yaml.in/yaml/v3"

	"everestagi.com/everest/updater"
)

// index describes this version's files in the folder, whichever systems built them.
func (r release) index() error {
	key, err := r.signingKey()
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(r.out)
	if err != nil {
		return err
	}
	written := files{}
	listed := &selfupdate.HttpRelease{
		ID: 1, Name: "Everest " + r.version, TagName: "v" + r.version, PublishedAt: time.Now().UTC().Truncate(time.Second),
	}
	list := func(name string, data []byte) {
		listed.Assets = append(listed.Assets, &selfupdate.HttpAsset{ID: int64(len(listed.Assets) + 1), Name: name, URL: name, Size: len(data)})
	}
	var checksums []byte
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, "everest_"+r.version+"_") || strings.HasSuffix(name, updater.SignatureSuffix) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(r.out, name))
		if err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(data), name)
		list(name, data)
		if signature := name + updater.SignatureSuffix; key != nil {
			written[signature] = []byte(encode(ed25519.Sign(key, updater.SignedText(name, data))) + "\n")
			list(signature, written[signature])
		}
	}
	if checksums == nil {
		return fmt.Errorf("%s holds no file of version %s", r.out, r.version)
	}
	written[updater.ChecksumsName] = checksums
	list(updater.ChecksumsName, checksums)
	manifest := selfupdate.HttpManifest{LastReleaseID: 1, LastAssetID: int64(len(listed.Assets)), Releases: []*selfupdate.HttpRelease{listed}}
	written[updater.ManifestName], err = yaml.Marshal(manifest)
	if err != nil {
		return err
	}
	script, err := os.ReadFile("packaging/install.sh")
	if err != nil {
		return err
	}
	written["install.sh"] = bytes.Replace(script, []byte("release_url=''"), []byte("release_url='"+strings.ReplaceAll(r.url, "'", "%27")+"'"), 1)
	return errors.Join(written.writeTo(r.out, 0o644), r.writeCask())
}

func encode(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

// signingKey refuses a release that the programs in it would refuse as an update.
func (r release) signingKey() (ed25519.PrivateKey, error) {
	if r.keyFile == "" && r.publicKey != "" {
		return nil, errors.New("programs with a public key demand signed releases; set KEY_FILE")
	}
	if r.keyFile == "" {
		return nil, nil
	}
	text, err := os.ReadFile(r.keyFile)
	if err != nil {
		return nil, err
	}
	seed, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(seed) != ed25519.SeedSize {
		return nil, fmt.Errorf("%s is not a key that keygen made", r.keyFile)
	}
	key := ed25519.NewKeyFromSeed(seed)
	if public := encode(key.Public().(ed25519.PublicKey)); public != r.publicKey {
		return nil, fmt.Errorf("PUBLIC_KEY must be the public half of %s, which is %s", r.keyFile, public)
	}
	return key, nil
}

func keygen(path string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, encode(private.Seed()))
	err = errors.Join(err, file.Close())
	if err == nil {
		fmt.Println(encode(public))
	}
	return err
}
