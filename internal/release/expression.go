package release

import (
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// expression judges an object. Where it cannot, it is false and says why.
type expression func(object map[string]any) (holds bool, problem string)

var celEnv = sync.OnceValues(func() (*cel.Env, error) {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().
		Extend(cel.Variable("object", cel.DynType), cel.Variable("to", cel.StringType))
})

// compile returns nil for no source.
func compile(source, version string) (expression, error) {
	if source == "" {
		return nil, nil
	}
	env, err := celEnv()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("column %d: %s", first.Location.Column()+1, first.Message)
	}
	if result := ast.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the result is %s, not bool", result)
	}
	program, err := env.Program(ast, cel.CostLimit(celconfig.PerCallLimit))
	if err != nil {
		return nil, err
	}
	return func(object map[string]any) (bool, string) {
		result, _, err := program.Eval(map[string]any{"object": object, "to": version})
		if err != nil {
			return false, err.Error()
		}
		holds, isBool := result.Value().(bool)
		if !isBool {
			return false, fmt.Sprintf("the result is %s, not bool", result.Type().TypeName())
		}
		return holds, ""
	}, nil
}
