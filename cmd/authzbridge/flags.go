package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func configFlag(cmd *cobra.Command) *string {
	path := cmd.Flags().StringP("config", "c", "", "the configuration `FILE` (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("config"))
	return path
}

// refuseRepeats makes it an error to name a second file, which would win unseen: routes would go
// missing, or a token stay unpurged.
func refuseRepeats(cmd *cobra.Command) {
	for _, name := range []string{"config", "token-file"} {
		if f := cmd.Flags().Lookup(name); f != nil {
			f.Value = &singleValue{Value: f.Value}
		}
	}
}

type singleValue struct {
	pflag.Value
	given bool
}

func (v *singleValue) Set(text string) error {
	if v.given {
		return errors.New("it is given twice; keep one")
	}
	v.given = true
	return v.Value.Set(text)
}
