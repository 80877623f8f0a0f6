package gateway

func (g *Gateway) hookRoutes() []Route { return nil }
