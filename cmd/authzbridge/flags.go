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

// refuseRepeats makes it an error to give one of a command's flags twice, where the last would win unseen.
func refuseRepeats(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if _, isList := f.Value.(pflag.SliceValue); !isList && f.NoOptDefVal == "" {
			f.Value = &singleValue{Value: f.Value}
		}
	})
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
