package gateway

func (g *Gateway) forensicRoutes() []Route { return nil }
