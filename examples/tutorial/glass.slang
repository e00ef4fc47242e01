// A pane of glass that leans back, under a white sky.

RaytracingAccelerationStructure scene;
[format("rgba32f")]
RWTexture2D<float4> picture;

struct Payload
{
    float light;
};

[shader("raygeneration")]
void camera()
{
    uint2 pixel = DispatchRaysIndex().xy;
    float2 film = 2 * (pixel + 0.5) / DispatchRaysDimensions().xy - 1;
    RayDesc ray = { float3(0, 0, 0), 0, float3(film.x, -film.y, -1), 100 };
    Payload payload = { 0 };
    TraceRay(scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, ray, payload);
    picture[pixel] = float4(saturate(payload.light).xxx, 1);
}

[shader("miss")]
void sky(inout Payload payload)
{
    payload.light = 1;
}

[shader("closesthit")]
void glass(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes)
{
    float3 normal = float3(0, 0.6, 0.8);
    float facing = dot(-WorldRayDirection(), normal);
    payload.light = 0.25 + 0.75 * pow(1 - facing, 5.5);
}
