package expr

// PlannedBody is the body of a LANGUAGE sql function that is bound anew in each query that calls it.
type PlannedBody struct {
	Text     string
	Revision int
	// Relations and Functions are what its names meant at CREATE.
	Relations []string
	Functions []Signature
}
