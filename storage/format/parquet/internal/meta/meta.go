// Package meta has the structures by which a Parquet file describes itself, with the
// fields that are used here. Their names and numbers are those of parquet.thrift.
package meta

// Type is how values are stored.
type Type int32

// The physical types.
const (
	Boolean Type = iota
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedLenByteArray
)

// Repetition is how often a field occurs in its parent.
type Repetition int32

// The repetitions.
const (
	Required Repetition = iota
	Optional
	Repeated
)

// Encoding is how a page's values or levels are laid out.
type Encoding int32

// The encodings.
const (
	Plain Encoding = iota
	_
	PlainDictionary
	RLE
	BitPacked
	DeltaBinaryPacked
	DeltaLengthByteArray
	DeltaByteArray
	RLEDictionary
	ByteStreamSplit
)

// Codec is how pages are compressed.
type Codec int32

// The codecs. LZ4 has Hadoop's framing.
const (
	Uncompressed Codec = iota
	Snappy
	Gzip
	LZO
	Brotli
	LZ4
	Zstd
	LZ4Raw
)

// PageType says what a page holds.
type PageType int32

// The types of page.
const (
	DataPage PageType = iota
	IndexPage
	DictionaryPage
	DataPageV2
)

// File is the footer.
type File struct {
	Version int32 `thrift:"1"`
	// Schema is a tree in depth-first order, whose root's children are the columns.
	Schema       []SchemaElement `thrift:"2"`
	NumRows      int64           `thrift:"3"`
	RowGroups    []RowGroup      `thrift:"4"`
	KeyValues    []KeyValue      `thrift:"5,optional"`
	CreatedBy    string          `thrift:"6,optional"`
	ColumnOrders []ColumnOrder   `thrift:"7,optional"`
	Encryption   *struct{}       `thrift:"8"`
}

// KeyValue is what a writer adds for itself.
type KeyValue struct {
	Key   string `thrift:"1"`
	Value string `thrift:"2"`
}

// ColumnOrder says that the statistics of a leaf go by the order of its type.
type ColumnOrder struct {
	TypeOrder struct{} `thrift:"1"`
}

// SchemaElement is a leaf, which has a Type, or a group of the elements after it.
type SchemaElement struct {
	Type        *Type        `thrift:"1"`
	TypeLength  int32        `thrift:"2,optional"`
	Repetition  *Repetition  `thrift:"3"`
	Name        string       `thrift:"4"`
	NumChildren *int32       `thrift:"5"`
	Converted   *Converted   `thrift:"6"`
	Scale       *int32       `thrift:"7"`
	Precision   int32        `thrift:"8,optional"`
	FieldID     *int32       `thrift:"9"`
	Logical     *LogicalType `thrift:"10"`
}

// RowGroup is a run of rows, with a chunk for each leaf of the schema.
type RowGroup struct {
	Columns       []ColumnChunk `thrift:"1"`
	TotalByteSize int64         `thrift:"2"`
	NumRows       int64         `thrift:"3"`
}

// ColumnChunk says where the pages of one leaf in one row group are.
type ColumnChunk struct {
	FilePath   string `thrift:"1,optional"`
	FileOffset int64  `thrift:"2"`
	Column     Column `thrift:"3"`
}

// Column describes a chunk. NumValues counts NULLs and empty lists too.
type Column struct {
	Type                 Type        `thrift:"1"`
	Encodings            []Encoding  `thrift:"2"`
	Path                 []string    `thrift:"3"`
	Codec                Codec       `thrift:"4"`
	NumValues            int64       `thrift:"5"`
	UncompressedSize     int64       `thrift:"6"`
	CompressedSize       int64       `thrift:"7"`
	DataPageOffset       int64       `thrift:"9"`
	DictionaryPageOffset int64       `thrift:"11,optional"`
	Statistics           *Statistics `thrift:"12"`
}

// Statistics lets a reader pass over a chunk.
type Statistics struct {
	NullCount int64   `thrift:"3"`
	Max       *string `thrift:"5"`
	Min       *string `thrift:"6"`
}

// PageHeader precedes each page.
type PageHeader struct {
	Type             PageType          `thrift:"1"`
	UncompressedSize int32             `thrift:"2"`
	CompressedSize   int32             `thrift:"3"`
	CRC              *int32            `thrift:"4"`
	Data             *DataHeader       `thrift:"5"`
	Dictionary       *DictionaryHeader `thrift:"7"`
	DataV2           *DataHeaderV2     `thrift:"8"`
}

// DataHeader describes a page whose levels are compressed with its values.
type DataHeader struct {
	NumValues          int32    `thrift:"1"`
	Encoding           Encoding `thrift:"2"`
	DefinitionEncoding Encoding `thrift:"3"`
	RepetitionEncoding Encoding `thrift:"4"`
}

// DictionaryHeader describes the page of a chunk's distinct values.
type DictionaryHeader struct {
	NumValues int32    `thrift:"1"`
	Encoding  Encoding `thrift:"2"`
}

// DataHeaderV2 describes a page whose levels are not compressed.
type DataHeaderV2 struct {
	NumValues       int32    `thrift:"1"`
	Encoding        Encoding `thrift:"4"`
	DefinitionBytes int32    `thrift:"5"`
	RepetitionBytes int32    `thrift:"6"`
	IsCompressed    *bool    `thrift:"7"`
}
