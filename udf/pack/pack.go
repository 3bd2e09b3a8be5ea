// Package pack builds, finds, installs and opens the interpreters that are not part of the binary.
//
// A pack is one zip file, <language>.pack, with a manifest, the interpreter as
// WebAssembly, and the files of its library. Equal files give an equal pack. The
// zip's comment is the SHA-256 of all that comes before it, so the one pass that
// gives a pack's digest also shows whether it is whole.
//
// A language embeds a Shelf, which finds its current pack and keeps the opened ones.
package pack

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/storage/artifact"
)

// InterpreterFile is the name of the interpreter among a pack's files.
const InterpreterFile = "interpreter.wasm"

const (
	manifestFile = "manifest.json"
	sealBytes    = 2 * sha256.Size
)

// Manifest describes a pack.
type Manifest struct {
	Language string `json:"language"`
	// Version is the interpreter's.
	Version string `json:"version"`
	// Interface numbers what the host and the pack agree on.
	Interface int `json:"interface"`
	// Recipe is the digest of the Spec.Sources that the pack was built from.
	Recipe string `json:"recipe"`
	// Files has the SHA-256 of every other file.
	Files map[string]string `json:"files"`
}

func build(manifest Manifest, files map[string][]byte) ([]byte, error) {
	manifest.Files = map[string]string{}
	for name, content := range files {
		if !fs.ValidPath(name) || name == manifestFile {
			return nil, fmt.Errorf("a pack cannot hold a file named %q", name)
		}
		manifest.Files[name] = artifact.Digest(content)
	}
	described, err := json.MarshalIndent(manifest, "", " ")
	if err != nil {
		return nil, err
	}
	all := map[string][]byte{manifestFile: described}
	maps.Copy(all, files)

	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		file, err := archive.Create(name)
		if err == nil {
			_, err = file.Write(all[name])
		}
		if err != nil {
			return nil, err
		}
	}
	if err := errors.Join(archive.SetComment(string(make([]byte, sealBytes))), archive.Close()); err != nil {
		return nil, err
	}
	sealed := out.Bytes()[:out.Len()-sealBytes]
	return append(sealed, artifact.Digest(sealed)...), nil
}

// checkSeal returns the digest of content, unless that has changed since it was built.
func checkSeal(content []byte) (digest string, err error) {
	end := max(len(content)-sealBytes, 0)
	hash := sha256.New()
	hash.Write(content[:end])
	if hex.EncodeToString(hash.Sum(nil)) != string(content[end:]) {
		return "", errors.New("its content does not match its checksum")
	}
	hash.Write(content[end:])
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// archive is a pack whose directory has been read.
type archive struct {
	Manifest
	files *zip.Reader
}

func readArchive(content []byte) (*archive, error) {
	files, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	described, err := fs.ReadFile(files, manifestFile)
	if err != nil {
		return nil, err
	}
	a := &archive{files: files}
	return a, json.Unmarshal(described, &a.Manifest)
}

// checkFiles compares every file with the manifest.
func (a *archive) checkFiles() error {
	if a.Files[InterpreterFile] == "" {
		return errors.New("it has no interpreter")
	}
	for name, digest := range a.Files {
		content, err := fs.ReadFile(a.files, name)
		if err != nil {
			return err
		}
		if artifact.Digest(content) != digest {
			return fmt.Errorf("%s does not match its checksum", name)
		}
	}
	return nil
}
