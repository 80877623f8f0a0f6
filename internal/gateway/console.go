package gateway

func (g *Gateway) consoleRoutes() []Route { return nil }
