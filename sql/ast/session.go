package ast

// TransactionAction is what a Transaction does, spelled as in SQL.
type TransactionAction string

// The actions of a Transaction.
const (
	Begin      TransactionAction = "BEGIN"    // also START TRANSACTION
	Commit     TransactionAction = "COMMIT"   // also END
	Rollback   TransactionAction = "ROLLBACK" // also ABORT
	Savepoint  TransactionAction = "SAVEPOINT"
	Release    TransactionAction = "RELEASE"
	RollbackTo TransactionAction = "ROLLBACK TO"
)

// Transaction starts or ends a transaction, or a part of one.
type Transaction struct {
	StatementInfo
	Action    TransactionAction
	Modes     TransactionModes // of a BEGIN
	Savepoint string
}

// Access says whether a transaction may write, spelled as in SQL.
type Access string

// The kinds of Access.
const (
	ReadOnly  Access = "READ ONLY"
	ReadWrite Access = "READ WRITE"
)

// TransactionModes are how a transaction is to run. One that was not stated is empty.
type TransactionModes struct {
	Isolation string // in lower case, as in "read committed"
	Access    Access
}

// SetTransaction is SET TRANSACTION or, with Default, SET SESSION CHARACTERISTICS AS TRANSACTION.
type SetTransaction struct {
	StatementInfo
	Modes   TransactionModes
	Default bool
}

// Reset returns a setting to what it was when the session began. RESET ALL has the name "all".
type Reset struct {
	StatementInfo
	Name Ident // in lower case
}

// Discard is DISCARD ALL.
type Discard struct {
	StatementInfo
}

// Deallocate forgets a prepared statement, or all of them if Name is empty.
type Deallocate struct {
	StatementInfo
	Name string
}
