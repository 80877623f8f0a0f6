package gateway

func (g *Gateway) blockRoutes() []Route { return nil }

func (g *Gateway) blockResources() []resource { return nil }
