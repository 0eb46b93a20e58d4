package spec

// Team is what the platform lets one team do.
type Team struct {
	Hosts     Words    `key:"hosts" doc:"Required. The hosts that the team owns. *. stands for one or more labels."`
	Providers Words    `key:"providers" doc:"The names under providers that its routes may use. The default is none."`
	Audiences []string `key:"audiences" doc:"What its routes may ask a token for, as audience, resource or clientId. * is any. The default is none."`
}

// RoutesFrom is the routesFrom section.
type RoutesFrom struct {
	Directory  string      `key:"directory" blank:"refuse" doc:"Holds a folder for each team, with YAML files that each have routes."`
	Kubernetes *Kubernetes `key:"kubernetes" blank:"on" doc:"Watches BridgeRoute objects. An object's namespace is its team."`
}

// Kubernetes is the routesFrom.kubernetes section.
type Kubernetes struct {
	Selector string `key:"selector" blank:"refuse" doc:"A label selector, for a cluster with several bridges. The default is every object."`
}

// TeamFile is a file in a team's folder.
type TeamFile struct {
	Routes []Route `key:"routes" max:"10000" doc:"The team's routes. Their names need be unique only within the team."`
}
