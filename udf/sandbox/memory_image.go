package sandbox

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/wasm"
)

const (
	imageFile = "image"
	// maxCopiedBytes is the size up to which an instance writes so much of an image that sharing costs more than a copy.
	maxCopiedBytes = 1 << 20
)

// image is the state of an instance between two calls. Its file has the pages of
// memory that are not all zeros, the layout as JSON, the length of that, and a checksum.
type image struct {
	imageLayout
	// file is nil if there was nowhere to write one. Instances then copy from pages.
	file  *os.File
	pages []byte
}

type imageLayout struct {
	MemoryBytes uint64
	Extents     []extent
	Variables   []uint64
}

// extent is a stretch of memory. Extents follow each other in the file.
type extent struct{ Address, Length uint64 }

// saveImage returns the image of in. Unless dir is empty, it is kept there.
func saveImage(dir string, in *Instance) (*image, error) {
	img := &image{imageLayout: imageLayout{MemoryBytes: uint64(len(in.Memory()))}}
	for _, variable := range in.variables() {
		img.Variables = append(img.Variables, variable.Get())
	}
	zeros := make([]byte, wasm.PageSize)
	for address := uint64(0); address < img.MemoryBytes; address += wasm.PageSize {
		page := in.Memory()[address:][:wasm.PageSize]
		if bytes.Equal(page, zeros) {
			continue
		}
		img.pages = append(img.pages, page...)
		if last := len(img.Extents) - 1; last >= 0 && img.Extents[last].Address+img.Extents[last].Length == address {
			img.Extents[last].Length += wasm.PageSize
		} else {
			img.Extents = append(img.Extents, extent{Address: address, Length: wasm.PageSize})
		}
	}
	layout, err := json.Marshal(img.imageLayout)
	if err != nil {
		return nil, err
	}
	content := binary.LittleEndian.AppendUint32(append(img.pages, layout...), uint32(len(layout)))
	if dir == "" {
		// A file that has lost its name can still be shared.
		if dir, err = os.MkdirTemp("", "millrace-image-"); err != nil {
			return img, nil // a copy serves as well
		}
		defer os.RemoveAll(dir)
	}
	if os.WriteFile(filepath.Join(dir, imageFile), seal(dir, content), 0o600) == nil {
		if shared, err := loadImage(dir); err == nil {
			return shared, nil
		}
	}
	return img, nil
}

func loadImage(dir string) (*image, error) {
	file, err := os.Open(filepath.Join(dir, imageFile))
	if err != nil {
		return nil, err
	}
	img := &image{file: file}
	err = viewFile(file, func(sealed []byte) error {
		content, err := unseal(dir, sealed)
		if err != nil {
			return err
		}
		end := len(content) - 4
		return json.Unmarshal(content[end-int(binary.LittleEndian.Uint32(content[end:])):end], &img.imageLayout)
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return img, nil
}

func (img *image) storedBytes() (total uint64) {
	for _, e := range img.Extents {
		total += e.Length
	}
	return total
}

// restore gives a new instance the image's state.
func (img *image) restore(in *Instance) error {
	in.module.Memory().Grow(uint32((img.MemoryBytes - uint64(len(in.Memory()))) / wasm.PageSize))
	place := overlay
	if img.storedBytes() <= maxCopiedBytes {
		place = func(into []byte, file *os.File, offset int64) error {
			_, err := file.ReadAt(into, offset)
			return err
		}
	}
	var offset uint64
	for _, e := range img.Extents {
		into := in.Memory()[e.Address:][:e.Length]
		if img.file == nil {
			copy(into, img.pages[offset:])
		} else if err := place(into, img.file, int64(offset)); err != nil {
			return sqlerr.New(sqlerr.OutOfMemory, "could not map the memory of an interpreter: %w", err)
		}
		offset += e.Length
	}
	for n, variable := range in.variables() {
		variable.Set(img.Variables[n])
	}
	return nil
}

func (img *image) close() error {
	if img.file == nil {
		return nil
	}
	return img.file.Close()
}
