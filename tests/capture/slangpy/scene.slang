// One ray down the z axis for each pixel, traced by a pipeline and by a ray query.
// Both write (instance's custom index, distance, barycentrics), or MISSED.

static const uint SIZE = 64;
static const float4 MISSED = float4(-1, 0, 0, 0);

RaytracingAccelerationStructure scene;
[format("rgba32f")]
RWTexture2D<float4> image;
RWStructuredBuffer<float4> answers;

struct Payload
{
    float4 answer;
};

RayDesc ray_of(uint2 pixel)
{
    RayDesc ray;
    ray.Origin = float3(float2(pixel) + 0.5, 0);
    ray.Direction = float3(0, 0, 1);
    ray.TMin = 0;
    ray.TMax = 100;
    return ray;
}

[shader("raygeneration")]
void generate()
{
    uint2 pixel = DispatchRaysIndex().xy;
    Payload payload = { float4(0) };
    TraceRay(scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, ray_of(pixel), payload);
    image[pixel] = payload.answer;
}

[shader("miss")]
void miss(inout Payload payload)
{
    payload.answer = MISSED;
}

[shader("closesthit")]
void hit(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes)
{
    payload.answer = float4(InstanceID(), RayTCurrent(), attributes.barycentrics);
}

[shader("compute")]
[numthreads(8, 8, 1)]
void query(uint2 pixel: SV_DispatchThreadID)
{
    RayQuery<RAY_FLAG_NONE> q;
    q.TraceRayInline(scene, RAY_FLAG_NONE, 0xff, ray_of(pixel));
    while (q.Proceed()) {}
    float4 answer = MISSED;
    if (q.CommittedStatus() == COMMITTED_TRIANGLE_HIT)
        answer = float4(q.CommittedInstanceID(), q.CommittedRayT(), q.CommittedTriangleBarycentrics());
    answers[pixel.y * SIZE + pixel.x] = answer;
}
