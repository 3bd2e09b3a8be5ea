package abi

import "context"

// The imports that reach what a function is granted.
const (
	SecretImport   = "secret"
	ReadFileImport = "read_file"
	HTTPImport     = "http"
	ReplyImport    = "reply"
)

const (
	maxResponseBytes = 64 << 20
	maxFileBytes     = 1 << 30
)

// Asking returns an import that works as those for grants do: it takes a question's address and length, and keeps an answer for ReplyImport.
func Asking(answer func(in *Instance, question []byte, stack []uint64) ([]byte, error)) Import {
	return func(in *Instance, stack []uint64) error {
		question, err := in.box.Read(uint32(stack[0]), uint32(stack[1]))
		if err != nil {
			return err
		}
		in.reply, err = answer(in, question, stack)
		length := int32(len(in.reply))
		if err != nil {
			in.reply = []byte(Message([]byte(err.Error())))
			length = -int32(len(in.reply))
		}
		stack[0] = uint64(uint32(length))
		return nil
	}
}

func answerSecret(in *Instance, name []byte, _ []uint64) ([]byte, error) {
	value, err := in.access.Secret(string(name))
	return []byte(value), err
}

func answerReadFile(in *Instance, path []byte, _ []uint64) ([]byte, error) {
	return in.access.ReadFile(string(path), in.replyLimit(maxFileBytes))
}

func answerHTTP(in *Instance, request []byte, stack []uint64) (response []byte, err error) {
	in.box.Wait(func(ctx context.Context) {
		response, err = in.HTTP()(ctx, request, uint32(stack[2]) != 0)
	})
	return response, err
}

// HTTP returns what sends the requests of the running guest. Any goroutine may call that.
func (in *Instance) HTTP() func(ctx context.Context, request []byte, followRedirects bool) ([]byte, error) {
	access, limit := in.access, in.replyLimit(maxResponseBytes)
	return func(ctx context.Context, request []byte, followRedirects bool) ([]byte, error) {
		return access.HTTP(ctx, request, followRedirects, limit)
	}
}

// replyLimit keeps the host from holding more for a guest than the guest could take.
func (in *Instance) replyLimit(most uint64) int64 {
	return int64(min(most, in.config.Definition.Limits.MemoryBytes))
}

func importReply(in *Instance, stack []uint64) error {
	space, err := in.box.Read(uint32(stack[0]), uint32(len(in.reply)))
	copy(space, in.reply)
	in.reply = nil
	return err
}
