package api

import "context"

// WithWait makes an operation a long poll. After each run that succeeds, wait is called outside any
// transaction. It returns true, once there is a reason to, to run the command again, and false to reply.
func WithWait[In, Out any](o Operation, wait func(context.Context, *In, *Out) (again bool)) Operation {
	o.Wait = func(ctx context.Context, in, out any) bool { return wait(ctx, in.(*In), out.(*Out)) }
	return o
}
