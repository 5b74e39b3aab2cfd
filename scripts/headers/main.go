// Command headers reports each if or switch header that does more than declare what it
// tests, such as "if count++; count > limit". No linter in golangci-lint checks this.
//
//	go run ./scripts/headers FILE...
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
)

func main() {
	files := token.NewFileSet()
	exitCode := 0
	for _, name := range os.Args[1:] {
		file, err := parser.ParseFile(files, name, nil, parser.SkipObjectResolution)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
		for node := range ast.Preorder(file) {
			if opening := openingStatement(node); opening != nil && !declares(opening) {
				fmt.Printf("%s: this header changes outer state; give the statement a line of its own\n", files.Position(opening.Pos()))
				exitCode = 1
			}
		}
	}
	os.Exit(exitCode)
}

func openingStatement(node ast.Node) ast.Stmt {
	switch statement := node.(type) {
	case *ast.IfStmt:
		return statement.Init
	case *ast.SwitchStmt:
		return statement.Init
	case *ast.TypeSwitchStmt:
		return statement.Init
	}
	return nil
}

func declares(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	return ok && assignment.Tok == token.DEFINE
}
